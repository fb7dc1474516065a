//! The task that turns one corpus file into a file of the store.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde::{Deserialize, Serialize};

use super::store::Document;
use crate::error::{Error, InFile, Result};
use crate::job::{Job, Stage};
use crate::output::{FileEntry, Sections, SectionsWriter};
use crate::text::vocabulary::{Kind, Lists, Vocabulary};

/// The stage with one task for each file.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tokenizing {
    pub(super) corpus: PathBuf,
    pub(super) files: Vec<FileEntry>,
    pub(super) vocabulary: Arc<Vocabulary>,
    pub(super) folder: PathBuf,
    /// The most posts to take from a file.
    pub(super) limit: usize,
}

impl Stage for Tokenizing {
    const NAME: &str = "tokenize";
    type Output = ();

    fn run(&self, tasks: Range<usize>, job: &Job) -> Result<Vec<()>> {
        job.run(tasks, |number| {
            let (file, path) = (&self.files[number], self.path(&self.files[number]));
            if !Sections::is_intact(&path, job)? {
                file.verify(&self.corpus, job)?;
                self.tokenize(&self.corpus.join(&file.path), &path, job)?;
            }
            job.advance(file.rows)
        })
    }
}

impl Tokenizing {
    fn path(&self, file: &FileEntry) -> PathBuf {
        self.folder.join(&file.path).with_extension("tokens")
    }

    /// The store's files for one split.
    pub(super) fn paths(&self, split: &str) -> Vec<PathBuf> {
        let files = self.files.iter().filter(|file| Path::new(&file.path).starts_with(split));
        files.map(|file| self.path(file)).collect()
    }

    fn tokenize(&self, path: &Path, to: &Path, job: &Job) -> Result<()> {
        let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path).reading(path)?);
        let builder = builder.reading(path)?.with_limit(self.limit);
        let column = ProjectionMask::columns(builder.parquet_schema(), ["sentences"]);
        let (mut writer, vocabulary) = (SectionsWriter::create(to)?, &*self.vocabulary);
        let (mut encoder, mut post) = (vocabulary.encoder(), Document::default());
        let mut ids = Lists::default();
        for batch in builder.with_projection(column).build().reading(path)? {
            job.check()?;
            let batch = batch.reading(path)?;
            let lists = batch.columns().first().and_then(|column| column.as_list_opt::<i32>());
            let (offsets, sentences) = lists
                .and_then(|lists| {
                    Some((lists.value_offsets(), lists.values().as_string_opt::<i32>()?))
                })
                .ok_or_else(|| Error::input(path, "no column `sentences` with lists of strings"))?;
            let mut texts: Vec<Cow<str>> =
                sentences.iter().map(|s| s.unwrap_or("").into()).collect();
            if vocabulary.kind() == Kind::Bpe {
                // Byte-level BPE makes the space between two sentences part of a token.
                for later in offsets.windows(2).flat_map(|range| range[0] + 1..range[1]) {
                    texts[later as usize] = [" ", &texts[later as usize]].concat().into();
                }
            }
            ids.clear();
            encoder.encode_all(vocabulary, &Vec::from_iter(texts.iter().map(|t| &**t)), &mut ids);
            for range in offsets.windows(2) {
                post.tokens.clear();
                post.ends.clear();
                for sentence in range[0]..range[1] {
                    post.tokens.extend_from_slice(ids.get(sentence as usize));
                    if post.tokens.len() > post.start(post.ends.len()) {
                        post.ends.push(post.tokens.len() as u32);
                    }
                }
                if !post.ends.is_empty() {
                    writer.push(post.encode(vocabulary))?;
                }
            }
        }
        writer.commit()
    }
}
