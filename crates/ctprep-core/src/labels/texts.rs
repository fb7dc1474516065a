//! The texts of some rows of the labels, which hold none, read again from the inputs.
//!
//! The filters pass the same posts as before. Those that a notice deleted are told by their ids,
//! which the rows lack.

use std::collections::VecDeque;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::{Array, StringArray};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};

use super::Labels;
use super::gate::{Buffers, Gate};
use crate::error::{Error, InFile, Result, require};
use crate::output::{FileEntry, Kind, Manifest};
use crate::read::{self, Block, Input, Reader, Record};
use crate::scan::Tally;

const BATCH_BLOCKS: usize = 16;

/// An iterator over the texts of some rows, in batches.
pub struct Texts {
    labels: Labels,
    ids: Ids,
    gate: Gate,
    buffers: Buffers,
    wanted: VecDeque<u64>,
    /// The inputs not yet opened, each with its rows.
    inputs: std::vec::IntoIter<(Input, Range<u64>)>,
    /// The one being read, with the rows that it has yet to give.
    current: Option<(Reader, Input, Range<u64>)>,
    block: Block,
}

impl Texts {
    /// `rows` count from 0 through all parts, and rise. Fails if any input has changed.
    pub fn open(folder: &Path, rows: Vec<u64>) -> Result<Self> {
        let Manifest { body: labels, files, .. } = Manifest::<Labels>::load(folder, Kind::Labels)?;
        require(rows.is_sorted_by(|a, b| a < b), "the row numbers must rise")?;
        let are_inside = rows.last().is_none_or(|&last| last < labels.counts.kept);
        require(are_inside, &format!("the labels have only {} rows", labels.counts.kept))?;
        let (mut inputs, mut start) = (Vec::new(), 0);
        for (input, count) in labels.inputs.iter().zip(&labels.input_rows) {
            inputs.push((find(input, &folder.join(&labels.started_in))?, start..start + count));
            start += count;
        }
        Ok(Self {
            ids: Ids { folder: folder.to_owned(), files, batches: None, batch: None, next: 0 },
            gate: Gate::new(&labels.options)?,
            buffers: Buffers::default(),
            wanted: rows.into(),
            inputs: inputs.into_iter(),
            current: None,
            block: Block::default(),
            labels,
        })
    }

    /// The texts in the next stretch of input, which may be none; `None` after the last.
    pub fn next_batch(&mut self) -> Result<Option<Vec<String>>> {
        if self.wanted.is_empty() {
            return Ok(None);
        }
        let mut texts = Vec::new();
        (0..BATCH_BLOCKS).try_for_each(|_| self.read_block(&mut texts))?;
        Ok(Some(texts))
    }

    fn read_block(&mut self, texts: &mut Vec<String>) -> Result<()> {
        let Some(&first) = self.wanted.front() else { return Ok(()) };
        if self.current.as_ref().is_none_or(|(_, _, rows)| first >= rows.end) {
            let next = self.inputs.find(|(_, rows)| first < rows.end);
            let (input, rows) = next.ok_or_else(|| damaged(&self.ids.folder))?;
            let reader = self.labels.options.open(&input)?;
            self.current =
                Some((reader.keeping_row_numbers(self.labels.inputs.len() == 1), input, rows));
        }
        let (reader, input, rows) = self.current.as_mut().expect("just opened");
        if !reader.next_block(&mut self.block)? {
            return Err(changed(&input.path));
        }
        let mut tally = Tally::default();
        self.block.for_each(|_, record| {
            if let Record::Post(post) = record
                && !rows.is_empty()
                && self.gate.reject(&post, &mut self.buffers, &mut tally).is_none()
                && self.ids.get(rows.start)? == post.id
            {
                let is_wanted = self.wanted.pop_front_if(|row| *row == rows.start).is_some();
                texts.extend(is_wanted.then(|| post.text.to_owned()));
                rows.start += 1;
            }
            Ok(())
        })?;
        Ok(())
    }
}

fn changed(input: &str) -> Error {
    Error::input(input, "it has changed since it was labelled. Run `ctprep label` again")
}

fn damaged(labels: &Path) -> Error {
    Error::input(labels, "its files differ from manifest.json. Run `ctprep label` again")
}

/// The input as it was, by way of the folder in which `label` ran or else of the current one.
fn find(input: &Input, started_in: &Path) -> Result<Input> {
    if input.bytes.is_none() {
        let cause = "a pipe cannot be read again. Save it as a file, and label that";
        return Err(Error::input(&input.path, cause));
    }
    let places = [started_in.join(&input.path), PathBuf::from(&input.path)];
    let found: Vec<Input> = places.iter().filter_map(|place| read::describe(place).ok()).collect();
    match found.iter().find(|now| (now.bytes, now.changed) == (input.bytes, input.changed)) {
        Some(now) => Ok(Input { path: now.path.clone(), ..input.clone() }),
        None if found.is_empty() => {
            Err(Error::input(&input.path, "it was labelled, but is gone. Run `ctprep label` again"))
        }
        None => Err(changed(&input.path)),
    }
}

/// The column `id` of all parts, to be read forwards.
struct Ids {
    folder: PathBuf,
    files: Vec<FileEntry>,
    /// The rest of the current part, and the row at which that ends.
    batches: Option<(ParquetRecordBatchReader, u64)>,
    batch: Option<StringArray>,
    /// The row after `batch`.
    next: u64,
}

impl Ids {
    fn get(&mut self, row: u64) -> Result<&str> {
        while row >= self.next {
            if self.batches.as_ref().is_none_or(|(_, end)| row >= *end) {
                self.open(row)?;
            }
            let batch = self.batches.as_mut().and_then(|(batches, _)| batches.next());
            let batch = batch.ok_or_else(|| damaged(&self.folder))?.reading(&self.folder)?;
            let ids = batch.columns().first().and_then(|ids| ids.as_string_opt());
            self.next +=
                self.batch.insert(ids.ok_or_else(|| damaged(&self.folder))?.clone()).len() as u64;
        }
        let batch = self.batch.as_ref().expect("just read");
        Ok(batch.value(batch.len() - (self.next - row) as usize))
    }

    /// Starts on the part that has this row.
    fn open(&mut self, row: u64) -> Result<()> {
        self.next = 0;
        for file in &self.files {
            if row < self.next + file.rows {
                let path = &self.folder.join(&file.path);
                let builder =
                    ParquetRecordBatchReaderBuilder::try_new(File::open(path).reading(path)?);
                let builder = builder.reading(path)?;
                let mask = ProjectionMask::columns(builder.parquet_schema(), ["id"]);
                let batches = builder.with_projection(mask).build().reading(path)?;
                self.batches = Some((batches, self.next + file.rows));
                return Ok(());
            }
            self.next += file.rows;
        }
        Err(damaged(&self.folder))
    }
}
