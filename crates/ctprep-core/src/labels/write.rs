//! The task that writes one part of the labels as Parquet.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::builder::{Float32Builder, StringBuilder, TimestampMillisecondBuilder};
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterPropertiesBuilder};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::job::{Job, Stage};
use crate::output::{FileEntry, TableWriter, decode_all, values};
use crate::scan::{Candidate, Deletes};
use crate::student::Classes;

/// Rows go to the encoder when they hold this much.
const BATCH_BYTES: usize = 1 << 17;
/// The encoder holds a row group in memory.
const GROUP_BYTES: usize = 1 << 24;
/// About 4,000 ids of tweets.
const ID_PAGE_BYTES: usize = 90 << 10;

/// The stage with one task for each part.
#[derive(Serialize, Deserialize)]
pub(crate) struct Tabulating {
    pub(super) deletes: Deletes,
    pub(super) classes: Classes,
    /// The headings of the kept columns.
    pub(super) kept: Vec<String>,
    pub(super) staged: PathBuf,
}

/// What became of one part.
#[derive(Serialize, Deserialize)]
pub(crate) struct Tabulated {
    pub(super) file: FileEntry,
    /// The posts that got each label.
    pub(super) counts: Vec<u64>,
    /// For each kept column, whether any post had it.
    pub(super) met: Vec<bool>,
}

impl Stage for Tabulating {
    const NAME: &str = "tabulate";
    type Output = Tabulated;

    fn run(&self, tasks: Range<usize>, job: &Job) -> Result<Vec<Tabulated>> {
        job.run(tasks, |number| self.write(number, job))
    }
}

impl Tabulating {
    fn write(&self, number: usize, job: &Job) -> Result<Tabulated> {
        let (name, mut rows) = (format!("part-{number:05}.parquet"), Rows::new(self));
        let mut table =
            TableWriter::create(&self.staged, &name, rows.take().schema(), properties())?;
        let part = &self.deletes.layout.parts[number];
        let mut deleted = self.deletes.of_part(number)?.into_iter().peekable();
        let mut in_group = 0;
        part.for_each(|number, post| {
            if deleted.next_if_eq(&number).is_none() {
                rows.push(post)?;
            }
            if rows.bytes >= BATCH_BYTES {
                in_group += rows.bytes;
                table.write(&rows.take())?;
                if in_group >= GROUP_BYTES {
                    in_group = 0;
                    table.end_group()?;
                }
                job.check()?;
            }
            Ok(())
        })?;
        table.write(&rows.take())?;
        job.advance(part.posts.len() as u64)?;
        Ok(Tabulated { file: table.commit()?, counts: rows.counts, met: rows.met })
    }
}

fn properties() -> WriterPropertiesBuilder {
    TableWriter::properties()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1).expect("a valid level")))
        .set_column_dictionary_enabled("prediction".into(), true)
        .set_column_dictionary_enabled("source".into(), true)
        .set_column_encoding("created_at".into(), Encoding::DELTA_BINARY_PACKED)
        // `trends` looks for a few ids, and reads only the pages whose range allows one.
        .set_column_statistics_enabled("id".into(), EnabledStatistics::Page)
        .set_column_data_page_size_limit("id".into(), ID_PAGE_BYTES)
}

/// Rows under construction.
struct Rows<'a> {
    stage: &'a Tabulating,
    ids: StringBuilder,
    predictions: StringBuilder,
    probabilities: Vec<Float32Builder>,
    times: TimestampMillisecondBuilder,
    cells: Vec<StringBuilder>,
    bytes: usize,
    counts: Vec<u64>,
    met: Vec<bool>,
    own: Vec<f32>,
    prediction: String,
}

impl<'a> Rows<'a> {
    fn new(stage: &'a Tabulating) -> Self {
        let (labels, kept) = (stage.classes.labels.len(), stage.kept.len());
        Self {
            stage,
            ids: StringBuilder::new(),
            predictions: StringBuilder::new(),
            probabilities: (0..labels).map(|_| Float32Builder::new()).collect(),
            times: TimestampMillisecondBuilder::new(),
            cells: (0..kept).map(|_| StringBuilder::new()).collect(),
            bytes: 0,
            counts: vec![0; labels],
            met: vec![false; kept],
            own: Vec::new(),
            prediction: String::new(),
        }
    }

    fn push(&mut self, post: Candidate) -> Result<()> {
        self.bytes += post.id.len() + post.content.len() + post.details.len();
        self.ids.append_value(post.id);
        self.times.append_option(post.time);
        self.own.clear();
        self.own.extend(values::<f32>(post.content));
        self.probabilities.iter_mut().zip(&self.own).for_each(|(all, &one)| all.append_value(one));
        self.prediction.clear();
        for (rank, label) in self.stage.classes.decide(&self.own).enumerate() {
            self.prediction
                .extend([if rank > 0 { "|" } else { "" }, &self.stage.classes.labels[label]]);
            self.counts[label] += 1;
        }
        self.predictions.append_value(&self.prediction);
        for (column, cell) in decode_all::<Option<&str>>(post.details).enumerate() {
            let cell = cell?;
            self.met[column] |= cell.is_some();
            self.cells[column].append_option(cell.filter(|cell| !cell.is_empty()));
        }
        Ok(())
    }

    fn take(&mut self) -> RecordBatch {
        self.bytes = 0;
        let mut columns: Vec<(String, ArrayRef, bool)> = vec![
            ("id".into(), Arc::new(self.ids.finish()), false),
            ("prediction".into(), Arc::new(self.predictions.finish()), false),
        ];
        for (label, all) in self.stage.classes.labels.iter().zip(&mut self.probabilities) {
            columns.push((format!("prob_{label}"), Arc::new(all.finish()), false));
        }
        let source = StringArray::new_repeated("student", columns[0].1.len());
        columns.push((
            "created_at".into(),
            Arc::new(self.times.finish().with_timezone("UTC")),
            true,
        ));
        columns.push(("source".into(), Arc::new(source), false));
        for (heading, cells) in self.stage.kept.iter().zip(&mut self.cells) {
            columns.push((heading.clone(), Arc::new(cells.finish()), true));
        }
        RecordBatch::try_from_iter_with_nullable(columns).expect("columns of one length")
    }
}
