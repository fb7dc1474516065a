//! Predictions in Parquet, of which as little as possible is decoded.
//!
//! An archive is mostly in order of time, and so are its ids. The file's statistics then give the
//! day of a whole row group, and rule out most pages of ids.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader, StringViewArray};
use arrow_cast::cast;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use foldhash::HashMap;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
    RowSelectionPolicy,
};
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::file::metadata::PageIndexPolicy;
use rayon::prelude::*;

use super::{Coded, Ids, Match, Request, Rows};
use crate::error::{Error, InFile, Result};
use crate::period::{DAY_IN_MILLISECONDS, Day, UNDATED, day};

const BATCH: usize = 1 << 14;

type Fallible<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// An open file, and the names of its columns.
struct Table<'a> {
    request: &'a Request<'a>,
    metadata: ArrowReaderMetadata,
    id: String,
    time: String,
    /// How many units of its times make a day.
    per_day: i64,
    prediction: String,
    group: Option<String>,
}

/// Reads the table and gives its header, unless it needs the general reader.
pub(super) fn scan(request: &Request) -> Result<Option<Vec<String>>> {
    let Some(table) = Table::open(request) else { return Ok(None) };
    let groups = table.metadata.metadata().row_groups();
    let mut sorted: Vec<&str> = match request.ids {
        Ids::Among(wanted) => wanted.keys().copied().collect(),
        Ids::All => Vec::new(),
    };
    sorted.sort_unstable();
    (0..groups.len()).into_par_iter().with_max_len(1).try_for_each(|number| {
        let first = groups[..number].iter().map(|group| group.num_rows() as u64).sum();
        table.scan_group(number, first, &sorted).map_err(|cause| match cause.downcast() {
            Ok(ours) => *ours,
            Err(cause) => Error::input(&request.input.path, cause),
        })?;
        request.job.advance(groups[number].compressed_size() as u64)
    })?;
    Ok(Some(table.metadata.schema().fields().iter().map(|field| field.name().clone()).collect()))
}

impl<'a> Table<'a> {
    fn open(request: &'a Request) -> Option<Self> {
        let Request { input, options, .. } = request;
        let file = input.bytes.and_then(|_| File::open(&input.path).ok())?;
        let settings = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Optional);
        let plain = ArrowReaderMetadata::load(&file, settings.clone()).ok()?;
        let find = |name: &str| plain.schema().field_with_name(name).ok();
        let id = find(options.read.id_column.as_deref().unwrap_or("id"))?;
        let time = find(options.read.time_column.as_deref().unwrap_or("created_at"))?;
        let prediction = find(options.prediction())?.name().clone();
        let group = match &options.group {
            Some(name) => Some(find(name)?.name().clone()),
            None => None,
        };
        let per_day = match time.data_type() {
            DataType::Timestamp(TimeUnit::Millisecond, _) => DAY_IN_MILLISECONDS,
            DataType::Timestamp(TimeUnit::Microsecond, _) => DAY_IN_MILLISECONDS * 1_000,
            DataType::Timestamp(TimeUnit::Nanosecond, _) => DAY_IN_MILLISECONDS * 1_000_000,
            DataType::Date32 => 1,
            _ => return None,
        };
        let hint = |field: &Arc<Field>| {
            let kind = match field.data_type() {
                kind if !kind.is_string() => kind.clone(),
                _ if field.name() == id.name() => DataType::Utf8View,
                _ => coded_type(),
            };
            field.as_ref().clone().with_data_type(kind)
        };
        let schema = Schema::new(plain.schema().fields().iter().map(hint).collect::<Vec<_>>());
        let settings = settings.with_schema(schema.into());
        let metadata = ArrowReaderMetadata::try_new(plain.metadata().clone(), settings).ok()?;
        let (id, time) = (id.name().clone(), time.name().clone());
        Some(Self { request, metadata, id, time, per_day, prediction, group })
    }

    /// `first` is the number of rows before the group.
    fn scan_group(&self, number: usize, mut first: u64, sorted: &[&str]) -> Fallible<()> {
        let Request { ids, job, visit, .. } = self.request;
        let found = match ids {
            Ids::Among(wanted) => self.find(number, wanted, sorted)?,
            Ids::All => Vec::new(),
        };
        let (only_day, start) = (self.only_day(number)?, first);
        let mut found = found.into_iter().map(|(row, id)| (start + row as u64, id)).peekable();
        let columns = [
            Some(&self.prediction),
            self.group.as_ref(),
            only_day.is_none().then_some(&self.time),
            matches!(ids, Ids::All).then_some(&self.id),
        ];
        for batch in self.reader(number, columns.into_iter().flatten())?.build()? {
            let (batch, mut rows) = (batch?, Rows::default());
            rows.end = first + batch.num_rows() as u64;
            rows.days = match only_day {
                Some(day) => vec![day; batch.num_rows()],
                None => self.days(&batch[&self.time])?,
            };
            rows.predictions = coded(&batch[&self.prediction])?;
            rows.groups = self.group.as_ref().map(|name| coded(&batch[name])).transpose()?;
            if let Ids::All = ids {
                rows.ids = Some(strings(&batch[&self.id])?);
            }
            while let Some((line, id)) = found.next_if(|&(line, _)| line < rows.end) {
                rows.matches.push(Match { row: (line - first) as usize, line, id });
            }
            first = rows.end;
            job.check().and_then(|()| visit(rows))?;
        }
        Ok(())
    }

    fn reader<'n>(
        &self,
        number: usize,
        columns: impl IntoIterator<Item = &'n String>,
    ) -> Fallible<ParquetRecordBatchReaderBuilder<File>> {
        // Clones of one handle would share their place in the file.
        let file = File::open(&self.request.input.path)?;
        let roots =
            columns.into_iter().filter_map(|name| self.metadata.schema().index_of(name).ok());
        Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
            .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), roots))
            .with_row_groups(vec![number])
            .with_batch_size(BATCH))
    }

    fn statistics<'s>(&'s self, name: &str) -> Fallible<StatisticsConverter<'s>> {
        let (schema, stored) = (self.metadata.schema(), self.metadata.parquet_schema());
        let converter = StatisticsConverter::try_new(name, schema, stored)?;
        Ok(converter.with_missing_null_counts_as_zero(false))
    }

    /// The day of all rows of a group, if the statistics show that they have one.
    fn only_day(&self, number: usize) -> Fallible<Option<Day>> {
        let (times, group) =
            (self.statistics(&self.time)?, [self.metadata.metadata().row_group(number)]);
        let least = self.days(&times.row_group_mins(group)?)?[0];
        let most = self.days(&times.row_group_maxes(group)?)?[0];
        let is_full = times.row_group_null_counts(group)?.iter().eq([Some(0)]);
        Ok((is_full && least == most && least != UNDATED).then_some(least))
    }

    fn days(&self, times: &ArrayRef) -> Fallible<Vec<Day>> {
        let times = cast(times, &DataType::Int64)?;
        let times = times.as_primitive::<Int64Type>();
        let ends = |(least, most): (i64, i64), &time: &i64| (least.min(time), most.max(time));
        let (least, most) = times.values().iter().fold((i64::MAX, i64::MIN), ends);
        let (least, most) = (day(least, self.per_day), day(most, self.per_day));
        if times.null_count() == 0 && least == most && least != UNDATED {
            return Ok(vec![least; times.len()]);
        }
        Ok(times.iter().map(|time| time.map_or(UNDATED, |time| day(time, self.per_day))).collect())
    }

    /// The rows of a group that have one of the `wanted` ids, each with its id's number.
    fn find(
        &self,
        number: usize,
        wanted: &HashMap<&str, usize>,
        sorted: &[&str],
    ) -> Fallible<Vec<(usize, usize)>> {
        let (ranges, mut found) = (self.possible_rows(number, sorted)?, Vec::new());
        if ranges.is_empty() {
            return Ok(found);
        }
        let total = self.metadata.metadata().row_group(number).num_rows() as usize;
        let selection = RowSelection::from_consecutive_ranges(ranges.iter().cloned(), total);
        let reader = self.reader(number, [&self.id])?.with_row_selection(selection);
        let mut rows = ranges.into_iter().flatten();
        for batch in reader.with_row_selection_policy(RowSelectionPolicy::Selectors).build()? {
            for (id, row) in strings(batch?.column(0))?.iter().zip(&mut rows) {
                found.extend(id.and_then(|id| wanted.get(id)).map(|&id| (row, id)));
            }
            self.request.job.check()?;
        }
        Ok(found)
    }

    /// The stretches of a group in which the statistics allow one of the `sorted` ids.
    fn possible_rows(&self, number: usize, sorted: &[&str]) -> Fallible<Vec<Range<usize>>> {
        let (file, ids) = (self.metadata.metadata(), self.statistics(&self.id)?);
        let group = file.row_group(number);
        let mut stretches = (
            vec![group.num_rows() as u64],
            ids.row_group_mins([group])?,
            ids.row_group_maxes([group])?,
        );
        if let Some(index) = file.page_index()
            && let Some(rows) = ids.data_page_row_counts(&**index, file.row_groups(), [&number])?
            && let least = ids.data_page_mins(&**index, [&number])?
            && !rows.is_empty()
            && rows.null_count() + least.null_count() == 0
            && rows.len() == least.len()
        {
            stretches = (rows.values().to_vec(), least, ids.data_page_maxes(&**index, [&number])?);
        }
        let (lengths, least, most) = stretches;
        let is_text = least.data_type().is_string();
        let (least, most) = (strings(&least)?, strings(&most)?);
        let (mut ranges, mut end) = (Vec::new(), 0);
        for (length, bounds) in lengths.into_iter().zip(least.iter().zip(&most)) {
            end += length as usize;
            let is_possible = match bounds {
                // Numbers of one length are in the order of their spellings.
                (Some(least), Some(most))
                    if is_text || least.len() == most.len() && !least.starts_with('-') =>
                {
                    let next = sorted.get(sorted.partition_point(|&id| id < least));
                    next.is_some_and(|&id| id <= most)
                }
                _ => !sorted.is_empty(),
            };
            ranges.extend(is_possible.then_some(end - length as usize..end));
        }
        Ok(ranges)
    }
}

fn coded_type() -> DataType {
    DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into())
}

fn strings(column: &ArrayRef) -> Fallible<StringViewArray> {
    Ok(cast(column, &DataType::Utf8View)?.as_string_view().clone())
}

fn coded(column: &ArrayRef) -> Fallible<Coded> {
    let column = match column.data_type() {
        DataType::Dictionary(..) => cast(column, &coded_type())?,
        _ => cast(&cast(column, &DataType::Utf8)?, &coded_type())?,
    };
    let column = column.as_dictionary::<Int32Type>();
    let names = column.values().as_string::<i32>().iter().chain([None]);
    let names: Vec<String> = names.map(|name| name.unwrap_or("").trim().to_owned()).collect();
    let (keys, missing) = (column.keys(), names.len() as u32 - 1);
    let codes = match keys.null_count() {
        0 => bytemuck::cast_slice(keys.values()).to_vec(),
        _ => keys.iter().map(|key| key.map_or(missing, |key| key as u32)).collect(),
    };
    Ok(Coded { names, codes })
}

/// Writes a data frame as Parquet, so that it is read as a file is.
pub fn save(frame: impl RecordBatchReader, path: &Path) -> Result<()> {
    let file = File::create(path).writing(path)?;
    let mut writer = ArrowWriter::try_new(file, frame.schema(), None).writing(path)?;
    for batch in frame {
        let batch: RecordBatch = batch.reading(path)?;
        writer.write(&batch).writing(path)?;
    }
    writer.close().map(drop).writing(path)
}
