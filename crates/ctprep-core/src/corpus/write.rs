//! The task that writes one part as Parquet: a file each in `train/`, `dev/` and `duplicates/`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::builder::{
    ArrayBuilder, Float64Builder, ListBuilder, StringBuilder, TimestampMillisecondBuilder,
};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::clean::Cleaned;
use super::judge::{Judge, Verdict};
use super::statistics::Spread;
use crate::error::Result;
use crate::filter::{Drops, Reason};
use crate::job::{Job, Stage};
use crate::output::{FileEntry, TableWriter};
use crate::text::sentences;

/// Rows go to the encoder when they hold this much text.
const BATCH_BYTES: usize = 1 << 18;

/// The stage with one task for each part of the corpus.
#[derive(Serialize, Deserialize)]
pub(crate) struct Writing {
    pub(super) judge: Judge,
    pub(super) dev_fraction: f64,
    pub(super) staged: PathBuf,
}

/// What became of one part.
#[derive(Serialize, Deserialize)]
pub(crate) struct Written {
    /// Train, dev and duplicates, which exist even if they are empty.
    pub(super) files: [FileEntry; 3],
    pub(super) dropped: Drops,
    pub(super) spread: Spread,
}

impl Stage for Writing {
    const NAME: &str = "write";
    type Output = Written;

    fn run(&self, tasks: Range<usize>, job: &Job) -> Result<Vec<Written>> {
        job.run(tasks, |number| self.write(number, job))
    }
}

impl Writing {
    fn write(&self, number: usize, job: &Job) -> Result<Written> {
        let mut splits = Splits::create(&self.staged, number, self.dev_fraction)?;
        let mut duplicates = Table::<Duplicates>::create(&self.staged, "duplicates", number)?;
        let mut dropped = Drops::default();
        let part = self.judge.layout().first_part + number;
        self.judge.for_each(part, |post, verdict| {
            job.check()?;
            let Some(verdict) = verdict else {
                return splits.push(post.id, post.time, post.text());
            };
            dropped[verdict.reason] += 1;
            if matches!(verdict.reason, Reason::Duplicate | Reason::NearDuplicate) {
                duplicates.push(post.id.len(), |rows| rows.push(post.id, &verdict))?;
            }
            Ok(())
        })?;
        job.advance(self.judge.layout().parts[part].posts.len() as u64)?;
        let ([train, dev], spread) = splits.commit()?;
        Ok(Written { files: [train, dev, duplicates.commit()?], dropped, spread })
    }
}

/// The files of one part in `train/` and `dev/`.
pub(super) struct Splits {
    train: Table<Posts>,
    dev: Table<Posts>,
    dev_fraction: f64,
    spread: Spread,
}

impl Splits {
    pub fn create(staged: &Path, part: usize, dev_fraction: f64) -> Result<Self> {
        let (train, dev) =
            (Table::create(staged, "train", part)?, Table::create(staged, "dev", part)?);
        Ok(Self { train, dev, dev_fraction, spread: Spread::default() })
    }

    pub fn push(&mut self, id: &str, time: Option<i64>, text: &str) -> Result<()> {
        self.spread.count(time, text.as_bytes());
        let share = xxh3_64(id.as_bytes()) as f64 / u64::MAX as f64;
        let table = if share < self.dev_fraction { &mut self.dev } else { &mut self.train };
        table.push(text.len(), |posts| posts.push(id, time, text))
    }

    pub fn commit(self) -> Result<([FileEntry; 2], Spread)> {
        Ok(([self.train.commit()?, self.dev.commit()?], self.spread))
    }
}

/// Rows under construction.
trait Columns: Default {
    fn take(&mut self) -> RecordBatch;
}

#[derive(Default)]
struct Posts {
    ids: StringBuilder,
    times: TimestampMillisecondBuilder,
    texts: StringBuilder,
    sentences: ListBuilder<StringBuilder>,
}

impl Posts {
    fn push(&mut self, id: &str, time: Option<i64>, text: &str) {
        self.ids.append_value(id);
        self.times.append_option(time);
        self.texts.append_value(text);
        sentences::split(text, |sentence| self.sentences.values().append_value(sentence));
        self.sentences.append(true);
    }
}

impl Columns for Posts {
    fn take(&mut self) -> RecordBatch {
        let columns = [
            ("id", ArrayBuilder::finish(&mut self.ids), false),
            ("created_at", Arc::new(self.times.finish().with_timezone("UTC")), true),
            ("text", ArrayBuilder::finish(&mut self.texts), false),
            ("sentences", ArrayBuilder::finish(&mut self.sentences), false),
        ];
        RecordBatch::try_from_iter_with_nullable(columns).expect("columns of one length")
    }
}

#[derive(Default)]
struct Duplicates {
    ids: StringBuilder,
    kept_ids: StringBuilder,
    similarities: Float64Builder,
}

impl Duplicates {
    fn push(&mut self, id: &str, verdict: &Verdict) {
        self.ids.append_value(id);
        self.kept_ids.append_value(&verdict.kept_id);
        self.similarities.append_value(verdict.similarity);
    }
}

impl Columns for Duplicates {
    fn take(&mut self) -> RecordBatch {
        let columns = [
            ("id", ArrayBuilder::finish(&mut self.ids)),
            ("kept_id", ArrayBuilder::finish(&mut self.kept_ids)),
            ("similarity", ArrayBuilder::finish(&mut self.similarities)),
        ];
        RecordBatch::try_from_iter(columns).expect("columns of one length")
    }
}

struct Table<C> {
    writer: TableWriter,
    columns: C,
    pending_bytes: usize,
}

impl<C: Columns> Table<C> {
    fn create(staged: &Path, folder: &str, part: usize) -> Result<Self> {
        let (name, mut columns) = (format!("{folder}/part-{part:05}.parquet"), C::default());
        let schema = columns.take().schema();
        let writer = TableWriter::create(staged, &name, schema, TableWriter::properties())?;
        Ok(Self { writer, columns, pending_bytes: 0 })
    }

    fn push(&mut self, bytes: usize, append: impl FnOnce(&mut C)) -> Result<()> {
        append(&mut self.columns);
        self.pending_bytes += bytes;
        if self.pending_bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.pending_bytes = 0;
        self.writer.write(&self.columns.take())
    }

    fn commit(mut self) -> Result<FileEntry> {
        self.flush()?;
        self.writer.commit()
    }
}
