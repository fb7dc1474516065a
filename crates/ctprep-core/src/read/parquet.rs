//! Rows of a Parquet file. Only the wanted columns are read.

use std::error::Error;
use std::fs::File;
use std::io;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};

use super::block::Item;
use super::columns::Columns;
use super::fields::{PerField, Wanted};
use super::shapes::Shape;
use super::{Block, Splitter};

static FORMAT: Shape = Shape::named("Parquet table");

/// The rows that the columns are told by.
const SAMPLE: usize = 1024;

pub(super) struct Rows {
    batches: ParquetRecordBatchReader,
    /// For each field, the column's name, then the names inside it if it is a struct.
    paths: PerField<Option<Vec<String>>>,
    /// The same for each kept column that the file has.
    kept: Vec<Vec<String>>,
    row: u64,
    columns: Arc<Columns>,
}

/// The paths of all columns, with those inside structs.
fn leaves(fields: &arrow_schema::Fields, above: &[String], out: &mut Vec<Vec<String>>) {
    for field in fields {
        let path = [above, std::slice::from_ref(field.name())].concat();
        match field.data_type() {
            DataType::Struct(inner) => leaves(inner, &path, out),
            _ => out.push(path),
        }
    }
}

impl Rows {
    pub fn open(file: File, wanted: &Wanted) -> Result<Self, Box<dyn Error>> {
        let open = || ParquetRecordBatchReaderBuilder::try_new(file.try_clone()?);
        let builder = open()?;
        let mut all = Vec::new();
        leaves(builder.schema().fields(), &[], &mut all);
        let names: Vec<String> = all.iter().map(|path| path.join(".")).collect();
        let first = open()?.with_limit(SAMPLE).build()?.next().transpose()?;
        let rows = first.map_or_else(Vec::new, |batch| sample(&batch, &all));
        let columns = Columns::choose(&FORMAT, &names, &rows, wanted)?;
        let paths = columns.places.map(|column| column.map(|column| all[column].clone()));
        let kept: Vec<_> = columns.kept.iter().flatten().map(|&c| all[c].clone()).collect();
        let read = paths.iter().flatten().chain(&kept);
        let roots = read.filter_map(|path| builder.schema().index_of(&path[0]).ok());
        let mask = ProjectionMask::roots(builder.parquet_schema(), roots);
        Ok(Self {
            batches: builder.with_projection(mask).build()?,
            paths,
            kept,
            row: 0,
            columns: columns.into(),
        })
    }
}

/// The rows of `batch` as text. A column that has no such form is empty.
fn sample(batch: &RecordBatch, paths: &[Vec<String>]) -> Vec<Vec<String>> {
    let columns: Vec<_> = paths.iter().map(|path| as_text(batch, path).ok()).collect();
    let row = |row| columns.iter().map(|column| cell(column.as_ref(), row).to_owned()).collect();
    (0..batch.num_rows()).map(row).collect()
}

fn cell(column: Option<&ArrayRef>, row: usize) -> &str {
    let column = column.map(|column| column.as_string::<i64>());
    column.filter(|column| column.is_valid(row)).map_or("", |column| column.value(row))
}

fn leaf<'a>(batch: &'a RecordBatch, path: &[String]) -> Result<&'a ArrayRef, ArrowError> {
    let root = batch.column_by_name(&path[0]);
    let column =
        path[1..].iter().fold(root, |outer, name| outer?.as_struct_opt()?.column_by_name(name));
    column.ok_or_else(|| ArrowError::SchemaError(path.join(".")))
}

/// A column as people read it. A time with a zone is in UTC.
fn as_shown(batch: &RecordBatch, path: &[String]) -> Result<ArrayRef, ArrowError> {
    let mut column = leaf(batch, path)?.clone();
    if let &DataType::Timestamp(unit, Some(_)) = column.data_type() {
        column = cast(&column, &DataType::Timestamp(unit, Some("+00:00".into())))?;
    }
    cast(&column, &DataType::LargeUtf8)
}

fn as_text(batch: &RecordBatch, path: &[String]) -> Result<ArrayRef, ArrowError> {
    let column = leaf(batch, path)?;
    match column.data_type() {
        // As a number, since writing a time in its zone needs a database of zones.
        DataType::Timestamp(_, zone) => {
            let times = cast(column, &DataType::Timestamp(TimeUnit::Millisecond, zone.clone()))?;
            cast(&cast(&times, &DataType::Int64)?, &DataType::LargeUtf8)
        }
        _ => cast(column, &DataType::LargeUtf8),
    }
}

impl Splitter for Rows {
    fn fill(&mut self, block: &mut Block) -> io::Result<bool> {
        let Some(batch) = self.batches.next() else { return Ok(false) };
        let batch = batch.map_err(io::Error::other)?;
        let mut columns = PerField::<Option<ArrayRef>>::default();
        for (column, path) in columns.iter_mut().zip(&self.paths) {
            *column = path
                .as_ref()
                .map(|path| as_text(&batch, path))
                .transpose()
                .map_err(io::Error::other)?;
        }
        let shown = |path: &Vec<String>| {
            as_shown(&batch, path).map_err(|cause| {
                let cause = format!("--keep-column {} is no text: {cause}", path.join("."));
                io::Error::new(io::ErrorKind::Unsupported, cause)
            })
        };
        let kept = self.kept.iter().map(shown).collect::<io::Result<Vec<_>>>()?;
        block.columns = Some(self.columns.clone());
        block.bytes.clear();
        for row in 0..batch.num_rows() {
            let cells = columns.each_ref().map(|c| block.store(cell(c.as_ref(), row).as_bytes()));
            kept.iter().for_each(|column| block.keep(cell(Some(column), row).as_bytes()));
            self.row += 1;
            block.items.push((self.row, Item::Row(cells)));
        }
        Ok(true)
    }
}
