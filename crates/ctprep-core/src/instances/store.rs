//! The corpus as token ids, tokenised once and then read at random.
//!
//! Each corpus file becomes one work file with a section per post: the number of sentences, the
//! end of each, then the ids. Ids take two bytes where the vocabulary allows it.

use std::path::PathBuf;

use crate::error::Result;
use crate::job::Job;
use crate::output::{Sections, SectionsFile};
use crate::prefetch::prefetch;
use crate::text::vocabulary::Vocabulary;

/// One post's tokens.
#[derive(Debug, Default)]
pub(super) struct Document {
    pub tokens: Vec<u32>,
    /// Where each sentence ends. None is empty.
    pub ends: Vec<u32>,
    bytes: Vec<u8>,
}

impl Document {
    /// Where this sentence starts; for one past the last, where the post ends.
    pub fn start(&self, sentence: usize) -> usize {
        sentence.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
    }

    /// The post as a section.
    pub fn encode(&mut self, vocabulary: &Vocabulary) -> &[u8] {
        self.bytes.clear();
        self.bytes.extend((self.ends.len() as u32).to_le_bytes());
        self.bytes.extend(self.ends.iter().flat_map(|end| end.to_le_bytes()));
        if is_narrow(vocabulary) {
            self.bytes.extend(self.tokens.iter().flat_map(|&id| (id as u16).to_le_bytes()));
        } else {
            self.bytes.extend(self.tokens.iter().flat_map(|id| id.to_le_bytes()));
        }
        &self.bytes
    }
}

fn is_narrow(vocabulary: &Vocabulary) -> bool {
    vocabulary.tokens().len() <= 1 << 16
}

enum Tokens {
    Mapped(Sections),
    /// Beyond the memory budget, at two system calls for a post.
    OnDisk(SectionsFile),
}

/// All posts of one split.
pub(super) struct Store {
    files: Vec<Tokens>,
    /// The number of posts before each file, and then that of all.
    starts: Vec<usize>,
    bytes: u64,
    narrow: bool,
}

impl Store {
    /// Maps as many files as fit in `room`, and takes their size off it.
    pub fn open(
        paths: &[PathBuf],
        vocabulary: &Vocabulary,
        room: &mut u64,
        job: &Job,
    ) -> Result<Self> {
        let mut store =
            Self { files: vec![], starts: vec![0], bytes: 0, narrow: is_narrow(vocabulary) };
        for path in paths {
            job.check()?;
            let file = SectionsFile::open(path)?;
            store.starts.push(store.len() + file.len());
            store.bytes += file.data_len();
            store.files.push(match room.checked_sub(file.data_len() + 8 * file.len() as u64) {
                Some(left) => {
                    *room = left;
                    Tokens::Mapped(Sections::open(path)?)
                }
                None => {
                    // Each such file stays open, and a shell's usual limit is only 256 or 1,024.
                    let _ = rlimit::increase_nofile_limit(paths.len() as u64 + 1024);
                    Tokens::OnDisk(file)
                }
            });
        }
        Ok(store)
    }

    pub fn len(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// About how many tokens a post has.
    pub fn mean_tokens(&self) -> usize {
        self.bytes as usize / if self.narrow { 2 } else { 4 } / self.len().max(1)
    }

    fn find(&self, post: usize) -> (&Tokens, usize) {
        let file = self.starts.partition_point(|&start| start <= post) - 1;
        (&self.files[file], post - self.starts[file])
    }

    /// Makes loading these posts quicker. Their cache misses overlap.
    pub fn expect(&self, posts: &[usize]) {
        let mapped = posts.iter().filter_map(|&post| match self.find(post) {
            (Tokens::Mapped(sections), index) => Some((sections, index)),
            (Tokens::OnDisk(_), _) => None,
        });
        mapped.for_each(|(sections, index)| prefetch(sections.get(index), 3));
    }

    pub fn load(&self, post: usize, into: &mut Document) -> Result<()> {
        let bytes = match self.find(post) {
            (Tokens::Mapped(sections), index) => sections.get(index),
            (Tokens::OnDisk(sections), index) => sections.read(index, &mut into.bytes)?,
        };
        let (count, bytes) = bytes.split_first_chunk().expect("a post has a header");
        let (ends, ids) = bytes.split_at(4 * u32::from_le_bytes(*count) as usize);
        into.ends.clear();
        into.ends.extend(ends.as_chunks().0.iter().map(|&end| u32::from_le_bytes(end)));
        into.tokens.clear();
        if self.narrow {
            into.tokens
                .extend(ids.as_chunks().0.iter().map(|&id| u32::from(u16::from_le_bytes(id))));
        } else {
            into.tokens.extend(ids.as_chunks().0.iter().map(|&id| u32::from_le_bytes(id)));
        }
        Ok(())
    }
}
