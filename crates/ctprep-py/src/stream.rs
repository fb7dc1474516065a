//! Batches of instances, for a training loop.

use std::path::PathBuf;
use std::sync::Mutex;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use ctprep_core::instances;

use crate::batches::Instances;
use crate::text::Tokenizer;
use crate::watch::Run;
use crate::{parse_options, raise, to_json};

/// A feature's name, NumPy type, shape and bytes.
type Feature<'py> = (String, String, Vec<usize>, Bound<'py, PyByteArray>);

#[pyclass(frozen)]
pub struct Stream(Mutex<instances::Stream>);

#[pymethods]
impl Stream {
    #[new]
    fn new(
        tokenizer: &Tokenizer,
        corpus: PathBuf,
        split: String,
        options: &str,
        run: Run,
    ) -> PyResult<Self> {
        let (options, vocabulary) = (parse_options(options)?, tokenizer.vocabulary.clone());
        let stream = run.watch(move |job| {
            instances::Stream::open(&corpus, &split, &vocabulary, &options, job)
        })?;
        Ok(Self(stream.into()))
    }

    fn position(&self) -> String {
        to_json(self.0.lock().unwrap().position())
    }

    fn seek(&self, position: &str) -> PyResult<()> {
        self.0.lock().unwrap().seek(parse_options(position)?).map_err(raise)
    }

    fn take(&self, py: Python, count: usize) -> PyResult<Instances> {
        py.detach(|| self.0.lock().unwrap().take(count)).map(Instances).map_err(raise)
    }

    fn next_batch<'py>(
        &self,
        py: Python<'py>,
        size: usize,
        rank: usize,
        ranks: usize,
    ) -> PyResult<Vec<Feature<'py>>> {
        let batch = py.detach(|| self.0.lock().unwrap().next_batch(size, rank, ranks));
        let Some(batch) = batch.map_err(raise)? else { return Ok(Vec::new()) };
        let features = batch.schema_ref().fields().iter().zip(batch.columns());
        let convert = |(field, column): (&arrow_schema::FieldRef, &arrow_array::ArrayRef)| {
            let lists = column.as_fixed_size_list_opt();
            let values = lists.map_or(column, |lists| lists.values()).to_data();
            let shape = [column.len()].into_iter().chain(lists.map(|l| l.value_length() as usize));
            let kind = values.data_type().to_string().to_lowercase();
            (
                field.name().clone(),
                kind,
                shape.collect(),
                PyByteArray::new(py, &values.buffers()[0]),
            )
        };
        Ok(features.map(convert).collect())
    }
}
