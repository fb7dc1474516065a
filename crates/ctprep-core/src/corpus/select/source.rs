//! The posts of the corpus to select from.

use std::fs::File;
use std::path::PathBuf;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMillisecondType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde::{Deserialize, Serialize};

use crate::error::{Error, InFile, Result};
use crate::job::Job;
use crate::output::FileEntry;
use crate::text::normalize;

#[derive(Serialize, Deserialize)]
pub(super) struct Source {
    pub folder: PathBuf,
    pub files: Vec<FileEntry>,
    pub normalizer: normalize::Options,
}

impl Source {
    /// Calls `visit` with the id, time and text of the first `limit` posts of a file.
    pub fn for_each(
        &self,
        file: usize,
        limit: u64,
        job: &Job,
        mut visit: impl FnMut(&str, Option<i64>, &str) -> Result<()>,
    ) -> Result<()> {
        self.files[file].verify(&self.folder, job)?;
        let path = &self.folder.join(&self.files[file].path);
        let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path).reading(path)?);
        let builder = builder.reading(path)?.with_limit(limit.min(self.files[file].rows) as usize);
        let mask = ProjectionMask::columns(builder.parquet_schema(), ["id", "created_at", "text"]);
        for batch in builder.with_projection(mask).build().reading(path)? {
            job.check()?;
            let batch = batch.reading(path)?;
            let strings = |name| batch.column_by_name(name)?.as_string_opt::<i32>();
            let times = batch.column_by_name("created_at");
            let times =
                times.and_then(|times| times.as_primitive_opt::<TimestampMillisecondType>());
            let (Some(ids), Some(times), Some(texts)) = (strings("id"), times, strings("text"))
            else {
                return Err(Error::input(path, "it lacks the columns of a corpus"));
            };
            for (row, time) in (0..ids.len()).zip(times) {
                visit(ids.value(row), time, texts.value(row))?;
            }
        }
        Ok(())
    }
}
