//! The reader, for the trainer.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use ctprep_core::read::{self, Purpose};

use crate::watch::interruptible;
use crate::{parse_options, to_json};

/// A [`read::PostBatch`] as a dictionary.
#[derive(IntoPyObject)]
pub struct Batch {
    ids: Vec<String>,
    texts: Vec<String>,
    labels: Vec<Option<String>>,
    answers: Vec<Option<String>>,
    lines: Vec<u64>,
    times: Vec<Option<i64>>,
    kept: Vec<Vec<Option<String>>>,
    malformed: Vec<(u64, String)>,
    gaps: Vec<usize>,
    file: String,
    /// As JSON.
    understood: String,
}

/// An iterator over batches of posts.
#[pyclass(frozen)]
pub struct Posts(Arc<Mutex<read::Posts>>);

#[pymethods]
impl Posts {
    #[new]
    fn new(
        py: Python,
        paths: Vec<PathBuf>,
        options: &str,
        labelled: bool,
        label: Option<String>,
        kept: Vec<String>,
    ) -> PyResult<Self> {
        let purpose = if labelled { Purpose::Labelled(label) } else { Purpose::Listing { kept } };
        let options = parse_options(options)?;
        let open = move || read::Posts::open(&paths, options, purpose);
        let posts = interruptible(py, open, || Ok(()), || ())?;
        Ok(Self(Mutex::new(posts).into()))
    }

    /// The heading of a kept column in a table of predictions.
    #[staticmethod]
    fn kept_heading(name: &str) -> String {
        read::kept_heading(name)
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<Batch>> {
        let posts = self.0.clone();
        let batch =
            interruptible(py, move || posts.lock().unwrap().next_batch(), || Ok(()), || ())?;
        Ok(batch.map(|batch| Batch {
            ids: batch.ids,
            texts: batch.texts,
            labels: batch.labels,
            answers: batch.answers,
            lines: batch.lines,
            times: batch.times,
            kept: batch.kept,
            malformed: batch.malformed.into_iter().map(|m| (m.line, m.cause)).collect(),
            gaps: batch.gaps,
            file: batch.file,
            understood: to_json(&batch.understood),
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
