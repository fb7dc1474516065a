//! Functions of many texts.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;

use ctprep_core::dedup;
use ctprep_core::text::columns;
use ctprep_core::text::normalize::Options;
use ctprep_core::text::wordpiece::{Encoder, Vocabulary};

use crate::columns::Column;
use crate::raise;

type Any<'py> = Bound<'py, PyAny>;

#[pyfunction]
pub fn normalize<'py>(texts: &Any<'py>, cased: bool, run: &Any<'py>) -> PyResult<Any<'py>> {
    Column::new(texts)?.map(run, move |texts| columns::normalize(texts, Options { cased }))
}

#[pyfunction]
pub fn split_sentences<'py>(texts: &Any<'py>, run: &Any<'py>) -> PyResult<Any<'py>> {
    Column::new(texts)?.map(run, columns::split_sentences)
}

#[pyfunction]
pub fn find_duplicates<'py>(
    texts: &Any<'py>,
    threshold: f64,
    run: &Any<'py>,
) -> PyResult<Any<'py>> {
    Column::new(texts)?
        .reduce(run, move |texts, job| Ok(vec![dedup::find_duplicates(texts, threshold, job)?]))
}

/// From standard input to standard output.
#[pyfunction]
pub fn normalize_lines(py: Python, cased: bool) -> PyResult<()> {
    let filter =
        || columns::normalize_lines(std::io::stdin(), std::io::stdout(), Options { cased });
    py.detach(filter).map_err(raise)
}

#[pyclass(frozen)]
pub struct Tokenizer {
    pub vocabulary: Arc<Vocabulary>,
    /// Those not in use. Each keeps its cache of words from call to call.
    encoders: Arc<Mutex<Vec<Encoder>>>,
}

#[pymethods]
impl Tokenizer {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        Ok(Self {
            vocabulary: Vocabulary::load(&path).map_err(raise)?.into(),
            encoders: Arc::default(),
        })
    }

    #[getter]
    fn tokens(&self) -> &[String] {
        self.vocabulary.tokens()
    }

    #[getter]
    fn lower_case(&self) -> bool {
        self.vocabulary.lower_case()
    }

    #[getter]
    fn strip_accents(&self) -> bool {
        self.vocabulary.strip_accents()
    }

    fn encode<'py>(&self, texts: &Any<'py>, run: &Any<'py>) -> PyResult<Any<'py>> {
        let (vocabulary, encoders) = (self.vocabulary.clone(), self.encoders.clone());
        Column::new(texts)?.map(run, move |texts| {
            let idle = encoders.lock().unwrap().pop();
            let mut encoder = idle.unwrap_or_else(|| vocabulary.encoder());
            let ids = columns::encode(texts, &vocabulary, &mut encoder);
            encoders.lock().unwrap().push(encoder);
            ids
        })
    }
}
