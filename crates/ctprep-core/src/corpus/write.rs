//! The task that writes one part as Parquet: a file each in `train/`, `dev/` and `duplicates/`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::builder::{
    ArrayBuilder, Float64Builder, ListBuilder, StringBuilder, TimestampMillisecondBuilder,
};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::judge::{Judge, Verdict};
use super::spill::Candidate;
use super::statistics::Spread;
use crate::error::{InFile, Result};
use crate::filter::{Drops, Reason};
use crate::job::{Job, Stage};
use crate::output::{FileEntry, PendingFile};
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
        let name = |folder: &str| format!("{folder}/part-{number:05}.parquet");
        let mut train = Table::<Posts>::create(&self.staged, &name("train"))?;
        let mut dev = Table::<Posts>::create(&self.staged, &name("dev"))?;
        let mut duplicates = Table::<Duplicates>::create(&self.staged, &name("duplicates"))?;
        let (mut dropped, mut spread) = (Drops::default(), Spread::default());
        let part = self.judge.layout.first_part + number;
        self.judge.for_each(part, |post, verdict| {
            job.check()?;
            let Some(verdict) = verdict else {
                spread.count(post.time, post.text);
                let share = xxh3_64(post.id.as_bytes()) as f64 / u64::MAX as f64;
                let table = if share < self.dev_fraction { &mut dev } else { &mut train };
                return table.push(post.text.len(), |posts| posts.push(post));
            };
            dropped[verdict.reason] += 1;
            if matches!(verdict.reason, Reason::Duplicate | Reason::NearDuplicate) {
                duplicates.push(post.id.len(), |rows| rows.push(post.id, &verdict))?;
            }
            Ok(())
        })?;
        job.advance(self.judge.layout.parts[part].posts.len() as u64)?;
        Ok(Written {
            files: [train.commit()?, dev.commit()?, duplicates.commit()?],
            dropped,
            spread,
        })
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
    fn push(&mut self, post: Candidate) {
        self.ids.append_value(post.id);
        self.times.append_option(post.time);
        let text = post.text();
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
    writer: ArrowWriter<PendingFile>,
    path: PathBuf,
    columns: C,
    pending_bytes: usize,
    rows: u64,
}

impl<C: Columns> Table<C> {
    fn create(work: &Path, name: &str) -> Result<Self> {
        let file = PendingFile::create(work, name)?;
        let (path, mut columns) = (file.path().to_owned(), C::default());
        // Ids and texts hardly repeat, and only a time has a range worth knowing.
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_column_statistics_enabled("created_at".into(), EnabledStatistics::Chunk)
            .build();
        let writer = ArrowWriter::try_new(file, columns.take().schema(), Some(properties));
        Ok(Self { writer: writer.writing(&path)?, path, columns, pending_bytes: 0, rows: 0 })
    }

    fn push(&mut self, bytes: usize, append: impl FnOnce(&mut C)) -> Result<()> {
        append(&mut self.columns);
        self.rows += 1;
        self.pending_bytes += bytes;
        if self.pending_bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.pending_bytes = 0;
        self.writer.write(&self.columns.take()).writing(&self.path)
    }

    fn commit(mut self) -> Result<FileEntry> {
        self.flush()?;
        self.writer.into_inner().writing(&self.path)?.commit(self.rows)
    }
}
