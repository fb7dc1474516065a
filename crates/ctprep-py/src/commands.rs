//! The commands, from folders to folders.

use std::path::PathBuf;

use pyo3::prelude::*;

use ctprep_core::corpus::select;
use ctprep_core::{Resources, corpus, instances, verify as checks};
use ctprep_synth::{Archive, Lexicon, Topic};

use crate::text::Tokenizer;
use crate::watch::{Run, in_python, interruptible};
use crate::{parse_options, to_json};

/// The default options of the commands.
#[pyfunction]
pub fn defaults() -> String {
    to_json(&serde_json::json!({
        "corpus": corpus::Options::default(),
        "select": select::Options::default(),
        "labels": ctprep_core::labels::Options::default(),
        "instances": instances::Options::default(),
        "resources": Resources::default(),
    }))
}

#[pyfunction]
pub fn build_corpus(
    inputs: Vec<PathBuf>,
    output: PathBuf,
    options: &str,
    overwrite: bool,
    report: Py<PyAny>,
    run: Run,
) -> PyResult<String> {
    let options = parse_options(options)?;
    run.watch(move |job| {
        let report = |corpus: &_| in_python(|py| report.call1(py, (to_json(corpus),))?.extract(py));
        corpus::build(&inputs, &output, &options, overwrite, Some(&report), job)
            .map(|m| to_json(&m))
    })
}

/// `given` has the texts to be like, and those to exclude.
#[pyfunction]
pub fn select_posts(
    corpus: PathBuf,
    output: PathBuf,
    options: &str,
    given: (Vec<String>, Vec<String>),
    overwrite: bool,
    run: Run,
) -> PyResult<String> {
    let (options, given) =
        (parse_options(options)?, select::Given { like: given.0, exclude: given.1 });
    run.watch(move |job| {
        select::select(&corpus, &output, (&options, &given), overwrite, job).map(|m| to_json(&m))
    })
}

#[pyfunction]
pub fn make_instances(
    tokenizer: &Tokenizer,
    corpus: PathBuf,
    output: PathBuf,
    options: &str,
    overwrite: bool,
    run: Run,
) -> PyResult<String> {
    let (options, vocabulary) = (parse_options(options)?, tokenizer.vocabulary.clone());
    run.watch(move |job| {
        instances::make(&corpus, &output, &vocabulary, &options, overwrite, job)
            .map(|m| to_json(&m))
    })
}

#[pyfunction]
pub fn fulfil(py: Python, order: &str) -> String {
    py.detach(|| ctprep_core::fulfil(order))
}

#[pyfunction]
pub fn verify(folder: PathBuf, run: Run) -> PyResult<String> {
    run.watch(move |job| checks::verify(&folder, job).map(|findings| to_json(&findings)))
}

#[pyfunction]
pub fn sample_instances(folder: PathBuf, count: usize, run: Run) -> PyResult<String> {
    run.watch(move |job| checks::samples(&folder, count, job).map(|samples| to_json(&samples)))
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are those of the Python function")]
pub fn write_synthetic(
    py: Python,
    folder: PathBuf,
    tweets: u64,
    files: u64,
    seed: u64,
    slim: bool,
    words: Vec<String>,
    weeks: Option<u64>,
) -> PyResult<Vec<PathBuf>> {
    let topic = weeks.map(|weeks| Topic { tweets, weeks });
    let archive = Archive { seed, lexicon: Lexicon::new(words), slim, topic };
    Ok(interruptible(
        py,
        move || Ok(archive.write_files(&folder, tweets, files)),
        || Ok(()),
        || (),
    )??)
}
