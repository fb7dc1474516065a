//! The reader, for the trainer.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use ctprep_core::read::{self, Purpose};

use crate::watch::interruptible;
use crate::{parse_options, raise, to_json};

/// Ids, texts, labels, lines, malformed records, their file, and JSON of what was understood.
type Batch = (Vec<String>, Vec<String>, Column, Vec<u64>, Vec<(u64, String)>, String, String);
type Column = Vec<Option<String>>;

/// An iterator over batches of posts, each with the annotators' answers.
#[pyclass(frozen)]
pub struct Posts(Arc<Mutex<read::Posts>>);

#[pymethods]
impl Posts {
    #[new]
    fn new(
        paths: Vec<PathBuf>,
        options: &str,
        labelled: bool,
        label: Option<String>,
    ) -> PyResult<Self> {
        let purpose = if labelled { Purpose::Labelled(label) } else { Purpose::Text };
        let posts = read::Posts::open(&paths, parse_options(options)?, purpose).map_err(raise)?;
        Ok(Self(Mutex::new(posts).into()))
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<(Batch, Column)>> {
        let posts = self.0.clone();
        let batch =
            interruptible(py, move || posts.lock().unwrap().next_batch(), || Ok(()), || ())?;
        Ok(batch.map(|batch| {
            let malformed = batch.malformed.into_iter().map(|m| (m.line, m.cause)).collect();
            let read::PostBatch { ids, texts, labels, answers, lines, file, understood, .. } =
                batch;
            ((ids, texts, labels, lines, malformed, file, to_json(&understood)), answers)
        }))
    }
}

/// For each cell, whether a CSV file must have `'` before it.
#[pyfunction]
pub fn need_guards(cells: Vec<PyBackedStr>) -> Vec<bool> {
    cells.iter().map(|cell| read::spreadsheet::needs_guard(cell)).collect()
}

/// JSON of how the start of an input is read.
#[pyfunction]
pub fn preview(
    py: Python,
    path: PathBuf,
    options: &str,
    label: Option<String>,
    count: usize,
) -> PyResult<String> {
    let options = parse_options(options)?;
    let work = move || read::preview(path, options, label, count);
    interruptible(py, work, || Ok(()), || ()).map(|preview| to_json(&preview))
}
