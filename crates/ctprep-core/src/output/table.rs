//! A Parquet file of an output folder.

use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};

use crate::error::{InFile, Result};
use crate::file::{FileEntry, PendingFile};

pub(crate) struct TableWriter {
    writer: ArrowWriter<PendingFile>,
    path: PathBuf,
    rows: u64,
}

impl TableWriter {
    /// Ids and texts hardly repeat, and only a time has a range worth knowing.
    pub fn properties() -> WriterPropertiesBuilder {
        WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_column_statistics_enabled("created_at".into(), EnabledStatistics::Chunk)
    }

    /// Starts the file `name` in `folder`.
    pub fn create(
        folder: &Path,
        name: &str,
        schema: SchemaRef,
        properties: WriterPropertiesBuilder,
    ) -> Result<Self> {
        let file = PendingFile::create(folder, name)?;
        let path = file.path().to_owned();
        let writer = ArrowWriter::try_new(file, schema, Some(properties.build())).writing(&path)?;
        Ok(Self { writer, path, rows: 0 })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.rows += batch.num_rows() as u64;
        self.writer.write(batch).writing(&self.path)
    }

    /// Writes out the rows so far as a row group.
    pub fn end_group(&mut self) -> Result<()> {
        self.writer.flush().writing(&self.path)
    }

    pub fn commit(self) -> Result<FileEntry> {
        self.writer.into_inner().writing(&self.path)?.commit(self.rows)
    }
}
