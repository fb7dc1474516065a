//! A student, and the folder of labels that it gives.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;

use ctprep_core::{labels, student};

use crate::columns::Column;
use crate::watch::{Run, interruptible};
use crate::{parse_options, raise, to_json};

type Any<'py> = Bound<'py, PyAny>;

#[pyclass(frozen)]
pub struct Student(Arc<student::Student>);

#[pymethods]
impl Student {
    #[new]
    fn new(py: Python, folder: PathBuf) -> PyResult<Self> {
        Ok(Self(py.detach(|| student::Student::load(&folder)).map_err(raise)?.into()))
    }

    #[getter]
    fn labels(&self) -> &[String] {
        &self.0.classes().labels
    }

    #[getter]
    fn thresholds(&self) -> Option<&[f64]> {
        self.0.classes().thresholds.as_deref()
    }

    fn predict<'py>(&self, texts: &Any<'py>, run: &Any<'py>) -> PyResult<Any<'py>> {
        let student = self.0.clone();
        Column::new(texts)?.map(run, move |texts| student.predict(texts))
    }

    fn probabilities<'py>(&self, texts: &Any<'py>, run: &Any<'py>) -> PyResult<Any<'py>> {
        let student = self.0.clone();
        Column::new(texts)?.map(run, move |texts| student.probabilities(texts))
    }

    fn label(
        &self,
        inputs: Vec<PathBuf>,
        output: PathBuf,
        options: &str,
        overwrite: bool,
        run: Run,
    ) -> PyResult<String> {
        let (student, options) = (self.0.clone(), parse_options(options)?);
        run.watch(move |job| {
            labels::label(&inputs, &output, &student, &options, overwrite, job).map(|m| to_json(&m))
        })
    }
}

/// An iterator over batches of the texts of some rows of labels.
#[pyclass(frozen)]
pub struct LabelledTexts(Arc<Mutex<labels::Texts>>);

#[pymethods]
impl LabelledTexts {
    /// `rows` holds 64-bit numbers.
    #[new]
    fn new(folder: PathBuf, rows: &[u8]) -> PyResult<Self> {
        let rows = rows.as_chunks().0.iter().map(|&row| u64::from_ne_bytes(row)).collect();
        Ok(Self(Mutex::new(labels::Texts::open(&folder, rows).map_err(raise)?).into()))
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<Vec<String>>> {
        let texts = self.0.clone();
        interruptible(py, move || texts.lock().unwrap().next_batch(), || Ok(()), || ())
    }
}
