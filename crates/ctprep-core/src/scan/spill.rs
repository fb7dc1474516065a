//! What a scan leaves on disk: the posts that passed the filters, in input order.
//!
//! A spill has sections of posts and of deleted ids, then one with its [`Summary`]. Later tasks
//! take the posts in *parts*, which cut across spills so that neither one huge input nor many tiny
//! ones changes the size of a task.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::tally::Tally;
use crate::error::{Error, InFile, Result};
use crate::output::{SectionsFile, SectionsWriter, decode_all, encode};

const SECTION_POSTS: u32 = 1 << 10;
const SECTION_BYTES: usize = 1 << 20;

/// A post on its way to the output.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Candidate<'a> {
    pub id: &'a str,
    pub has_id: bool,
    /// The [`id_key`] of the post that it retweets, or the key of its row number. A notice for
    /// that deletes it too.
    pub original: Option<u64>,
    pub time: Option<i64>,
    /// Its text or its probabilities. Empty once the post is deleted.
    #[serde(with = "serde_bytes")]
    pub content: &'a [u8],
    /// The normaliser's marks, or the kept cells. Empty then too.
    #[serde(with = "serde_bytes")]
    pub details: &'a [u8],
}

/// An id as a number. Twitter's are numbers already, so those never collide.
pub(crate) fn id_key(id: &str) -> u64 {
    id.parse().unwrap_or_else(|_| xxh3_64(id.as_bytes()))
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Section {
    /// `bytes` is its size before any post was erased, so that erasing moves no part.
    Posts { count: u32, bytes: u32 },
    /// The keys of the ids that delete notices name.
    Deletes { count: u32 },
}

/// What a scan saw, and where it put it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub tally: Tally,
    pub sections: Vec<Section>,
    /// Whether the content of some post was erased.
    pub erased: bool,
    /// If some posts have row numbers, whether those stand as their ids.
    pub row_numbers: Option<bool>,
}

impl Summary {
    pub fn read(spill: &Path) -> Result<Self> {
        let file = SectionsFile::open(spill)?;
        serde_json::from_slice(file.read(file.len() - 1, &mut Vec::new())?).reading(spill)
    }

    /// Ends a spill.
    pub fn commit(&self, mut file: SectionsWriter) -> Result<()> {
        file.push(&serde_json::to_vec(self).expect("plain data"))?;
        file.commit()
    }
}

pub(crate) struct SpillWriter {
    file: SectionsWriter,
    posts: Vec<u8>,
    count: u32,
    deletes: Vec<u64>,
    pub summary: Summary,
}

impl SpillWriter {
    pub fn create(path: &Path) -> Result<Self> {
        let (file, summary) = (SectionsWriter::create(path)?, Summary::default());
        Ok(Self { file, posts: Vec::new(), count: 0, deletes: Vec::new(), summary })
    }

    /// Adds one encoded [`Candidate`].
    pub fn push(&mut self, candidate: &[u8]) -> Result<()> {
        self.posts.extend_from_slice(candidate);
        self.count += 1;
        let is_full = self.count == SECTION_POSTS || self.posts.len() >= SECTION_BYTES;
        if is_full { self.end_posts() } else { Ok(()) }
    }

    pub fn push_delete(&mut self, key: u64) -> Result<()> {
        self.deletes.push(key);
        if 8 * self.deletes.len() >= SECTION_BYTES { self.end_deletes() } else { Ok(()) }
    }

    fn end_posts(&mut self) -> Result<()> {
        if self.count > 0 {
            self.file.push(&self.posts)?;
            let (count, bytes) = (std::mem::take(&mut self.count), self.posts.len() as u32);
            self.summary.sections.push(Section::Posts { count, bytes });
            self.posts.clear();
        }
        Ok(())
    }

    fn end_deletes(&mut self) -> Result<()> {
        if !self.deletes.is_empty() {
            self.file.push(bytemuck::cast_slice(&self.deletes))?;
            self.summary.sections.push(Section::Deletes { count: self.deletes.len() as u32 });
            self.deletes.clear();
        }
        Ok(())
    }

    pub fn commit(mut self) -> Result<()> {
        self.end_posts()?;
        self.end_deletes()?;
        self.summary.commit(self.file)
    }
}

/// Writes a spill again without the content of the posts that are `deleted`, if any still has it.
pub(crate) fn erase(spill: &Path, mut deleted: impl FnMut() -> Result<bool>) -> Result<()> {
    let (old, mut summary) = (SectionsFile::open(spill)?, Summary::read(spill)?);
    let (mut new, mut buffer, mut posts) = (None, Vec::new(), Vec::new());
    for (index, section) in summary.sections.iter().enumerate() {
        let (mut bytes, mut is_changed) = (old.read(index, &mut buffer)?, false);
        if let Section::Posts { .. } = section {
            posts.clear();
            for post in decode_all(bytes) {
                let mut post: Candidate = post?;
                if deleted()? {
                    is_changed |= !post.content.is_empty();
                    (post.content, post.details) = (&[], &[]);
                }
                encode(&post, &mut posts);
            }
            bytes = &posts;
        }
        if is_changed && new.is_none() {
            let (new, mut earlier) = (new.insert(SectionsWriter::create(spill)?), Vec::new());
            (0..index).try_for_each(|index| new.push(old.read(index, &mut earlier)?))?;
        }
        new.iter_mut().try_for_each(|new| new.push(bytes))?;
    }
    summary.erased = true;
    new.map_or(Ok(()), |new| summary.commit(new))
}

/// Some sections of one spill.
pub(crate) type Slice = (PathBuf, Vec<u32>);

/// A run of candidates. They are numbered through all parts, in input order.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Part {
    pub posts: Range<u32>,
    slices: Vec<Slice>,
    bytes: u32,
}

impl Part {
    /// Calls `visit` with each candidate and its number.
    pub fn for_each(&self, mut visit: impl FnMut(u32, Candidate) -> Result<()>) -> Result<()> {
        let (mut number, mut buffer) = (self.posts.start, Vec::new());
        for (spill, sections) in &self.slices {
            let file = SectionsFile::open(spill)?;
            for &section in sections {
                for candidate in decode_all(file.read(section as usize, &mut buffer)?) {
                    visit(number, candidate?)?;
                    number += 1;
                }
            }
        }
        Ok(())
    }
}

/// A part ends once it has this many candidates, or this many bytes of them.
#[derive(Clone, Copy)]
pub(crate) struct PartSize {
    pub posts: usize,
    pub bytes: u32,
}

/// Where everything is in the spills of a run.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub parts: Vec<Part>,
    /// The parts before this one hold the texts of evaluation sets.
    pub first_part: usize,
    /// Each spill but those of evaluation sets, with its posts.
    pub spills: Vec<(PathBuf, Range<u32>)>,
    pub deletes: Vec<Slice>,
    pub delete_count: u64,
}

impl Layout {
    pub fn posts(&self) -> u32 {
        self.parts.last().map_or(0, |part| part.posts.end)
    }

    /// The candidates below this number are texts of evaluation sets.
    pub fn first_post(&self) -> u32 {
        self.parts[..self.first_part].last().map_or(0, |part| part.posts.end)
    }

    pub fn part_of(&self, post: u32) -> usize {
        self.parts.partition_point(|part| part.posts.end <= post)
    }

    /// Says that the spills so far were those of evaluation sets.
    pub fn start_posts(&mut self) {
        *self = Self {
            first_part: self.parts.len(),
            parts: self.parts.split_off(0),
            ..Self::default()
        };
    }

    pub fn add(&mut self, spill: &Path, sections: &[Section], size: PartSize) -> Result<()> {
        let first = self.posts();
        let note = |slices: &mut Vec<Slice>, index| match slices.last_mut() {
            Some((last, sections)) if last == spill => sections.push(index),
            _ => slices.push((spill.to_owned(), vec![index])),
        };
        for (&section, index) in sections.iter().zip(0..) {
            match section {
                Section::Deletes { count } => {
                    self.delete_count += u64::from(count);
                    note(&mut self.deletes, index);
                }
                Section::Posts { count, bytes } => {
                    let start = self.posts();
                    let is_full =
                        |part: &Part| part.posts.len() >= size.posts || part.bytes >= size.bytes;
                    if self.parts[self.first_part..].last().is_none_or(is_full) {
                        self.parts.push(Part { posts: start..start, ..Part::default() });
                    }
                    let part = self.parts.last_mut().expect("just added");
                    part.posts.end = start.checked_add(count).ok_or_else(|| {
                        Error::Input(
                            "over 4 billion posts pass the filters; divide the inputs among several runs".into(),
                        )
                    })?;
                    part.bytes += bytes;
                    note(&mut part.slices, index);
                }
            }
        }
        self.spills.push((spill.to_owned(), first..self.posts()));
        Ok(())
    }
}
