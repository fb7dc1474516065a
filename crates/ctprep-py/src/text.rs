//! Functions of many texts.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;

use ctprep_core::dedup;
use ctprep_core::text::columns;
use ctprep_core::text::language::Detector;
use ctprep_core::text::normalize::{Normalizer, Options};
use ctprep_core::text::vocabulary::{Encoder, RULES_MARK, Vocabulary};

use crate::columns::Column;
use crate::{parse_options, raise, to_json};

type Any<'py> = Bound<'py, PyAny>;

#[pyfunction]
pub fn normalize<'py>(texts: &Any<'py>, options: &str, run: &Any<'py>) -> PyResult<Any<'py>> {
    let options = parse_options(options)?;
    Column::new(texts)?.map(run, move |texts| columns::normalize(texts, options))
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

/// How many of the raw texts are surely not in the language with this code.
#[pyfunction]
pub fn count_foreign(texts: Vec<String>, code: String) -> usize {
    let mut normalizer = Normalizer::new(Options::default());
    Detector::new(&[code]).map_or(0, |detector| {
        texts.iter().filter(|text| detector.is_foreign(normalizer.normalize(text))).count()
    })
}

/// From standard input to standard output.
#[pyfunction]
pub fn normalize_lines(py: Python, options: &str) -> PyResult<()> {
    let options = parse_options(options)?;
    let filter = || columns::normalize_lines(std::io::stdin(), std::io::stdout(), options);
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
    #[classattr]
    const RULES_MARK: &str = RULES_MARK;

    /// Every emoji that the normaliser knows.
    #[staticmethod]
    fn emoji() -> Vec<&'static str> {
        ctprep_core::text::normalize::emoji_spellings().map(|(spelling, _)| spelling).collect()
    }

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

    /// The kind, the special tokens and the text rules, as JSON.
    fn describe(&self) -> String {
        let vocabulary = &self.vocabulary;
        to_json(&serde_json::json!({
            "kind": vocabulary.kind(),
            "specials": vocabulary.specials(),
            "normalizer": vocabulary.normalizer(),
        }))
    }

    fn continues(&self) -> Vec<bool> {
        (0..self.tokens().len() as u32).map(|id| self.vocabulary.continues(id)).collect()
    }

    fn words(&self) -> Vec<Option<String>> {
        (0..self.tokens().len() as u32).map(|id| self.vocabulary.word(id)).collect()
    }

    fn fingerprint(&self) -> String {
        self.vocabulary.fingerprint()
    }

    fn files(&self) -> Vec<(&'static str, String)> {
        self.vocabulary.files()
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
