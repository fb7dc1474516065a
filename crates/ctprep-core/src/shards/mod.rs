//! Instances in memory, and their encodings on disk.

mod arrow;
mod reader;
mod tfrecord;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub(crate) use arrow::columns;
pub use reader::ShardReader;

use crate::error::Result;
use crate::output::{FileEntry, PendingFile};
use crate::prefetch::{AHEAD, prefetch};
use crate::random::Random;

/// What a row holds, under the names that tf-models-official reads.
const FEATURES: [&str; 7] = [
    "input_ids",
    "input_mask",
    "segment_ids",
    "masked_lm_positions",
    "masked_lm_ids",
    "masked_lm_weights",
    "next_sentence_labels",
];

/// The values of each of [`FEATURES`] in one row. One that the row lacks has none.
type Values = [Vec<i64>; 7];

/// The encoding of a shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// `tf.train.Example` records, as tf-models-official reads them.
    Tfrecord,
    /// An Arrow IPC file.
    Arrow,
}

impl Format {
    /// What the names of its files end in.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Tfrecord => "tfrecord",
            Self::Arrow => "arrow",
        }
    }
}

/// What every row of a shard is padded to.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Tokens in a row.
    pub length: usize,
    /// Masks in a row.
    pub predictions: usize,
    /// Whether a row has a next-sentence label.
    pub paired: bool,
    /// The id of `[PAD]`.
    pub pad: u32,
}

/// One instance, without padding.
#[derive(Clone, Copy, Debug)]
pub struct Instance<'a> {
    /// The ids after masking, from `[CLS]` to the last `[SEP]`.
    pub tokens: &'a [u32],
    /// How many of them are in the first segment.
    pub first_length: usize,
    /// Each position to predict, with the id that was there.
    pub masks: &'a [[u32; 2]],
    /// Whether the second segment is from another post.
    pub random_next: bool,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    start: usize,
    length: u16,
    first_length: u16,
    masks: u16,
    random_next: bool,
}

/// Instances, stored end to end.
#[derive(Debug, Default)]
pub struct Batch {
    /// Each instance's tokens, then its masks.
    values: Vec<u32>,
    rows: Vec<Row>,
}

impl Batch {
    pub(crate) fn clear(&mut self) {
        self.values.clear();
        self.rows.clear();
    }

    /// Adds an instance of at most 65,535 tokens.
    pub fn push(&mut self, Instance { tokens, first_length, masks, random_next }: Instance) {
        let [length, first_length, count] =
            [tokens.len(), first_length, masks.len()].map(|n| n as u16);
        self.rows.push(Row {
            start: self.values.len(),
            length,
            first_length,
            masks: count,
            random_next,
        });
        self.values.extend_from_slice(tokens);
        self.values.extend_from_slice(masks.as_flattened());
    }

    pub(crate) fn shuffle(&mut self, random: &mut Random) {
        random.shuffle(&mut self.rows);
    }

    /// Puts the instances in the order that `seed` gives for this `visit` to them.
    pub fn reorder(&mut self, seed: u64, visit: u64) {
        self.shuffle(&mut Random::new(seed).branch(visit));
    }

    /// The number of instances.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// One instance, by its number.
    pub fn get(&self, index: usize) -> Instance<'_> {
        let Row { start, length, first_length, masks, random_next } = self.rows[index];
        let (tokens, rest) = self.values[start..].split_at(length.into());
        let masks = &rest.as_chunks().0[..masks.into()];
        Instance { tokens, first_length: first_length.into(), masks, random_next }
    }

    /// The instances, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Instance<'_>> + Clone {
        (0..self.len()).map(|index| {
            if let Some(row) = self.rows.get(index + AHEAD) {
                prefetch(&self.values[row.start..], 6);
            }
            self.get(index)
        })
    }
}

/// Writes one shard in either format.
pub(crate) enum ShardWriter {
    Tfrecord(Box<tfrecord::Writer>),
    Arrow(Box<arrow::Writer>),
}

impl ShardWriter {
    pub fn create(folder: &Path, name: &str, format: Format, shape: Shape) -> Result<Self> {
        let file = PendingFile::create(folder, name)?;
        Ok(match format {
            Format::Tfrecord => Self::Tfrecord(tfrecord::Writer::new(file, shape).into()),
            Format::Arrow => Self::Arrow(arrow::Writer::new(file, shape)?.into()),
        })
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        match self {
            Self::Tfrecord(writer) => writer.write(batch),
            Self::Arrow(writer) => writer.write(batch),
        }
    }

    pub fn commit(self, rows: u64) -> Result<FileEntry> {
        match self {
            Self::Tfrecord(writer) => writer.finish()?.commit(rows),
            Self::Arrow(writer) => writer.finish()?.commit(rows),
        }
    }
}
