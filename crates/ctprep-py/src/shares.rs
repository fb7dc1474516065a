//! What `ctprep sample` and `ctprep trends` need of the core. Each result is JSON.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3_arrow::input::AnyRecordBatch;

use ctprep_core::{output, predictions, read, sample};

use crate::watch::{Run, interruptible};
use crate::{parse_options, raise, to_json};

#[pyfunction]
pub fn draw_sample(
    inputs: Vec<PathBuf>,
    output: Option<PathBuf>,
    options: &str,
    run: Run,
) -> PyResult<String> {
    let options = parse_options(options)?;
    run.watch(move |job| {
        sample::draw(&inputs, output.as_deref(), &options, job).map(|sample| to_json(&sample))
    })
}

/// The key of each id, from 0 to 1.
#[pyfunction]
pub fn sample_keys(ids: Vec<String>, seed: u64) -> Vec<f64> {
    ids.iter().map(|id| sample::key(id, seed) as f64 / u64::MAX as f64).collect()
}

#[pyfunction]
pub fn count_predictions(
    path: PathBuf,
    options: &str,
    by: &str,
    ids: Vec<String>,
    run: Run,
) -> PyResult<String> {
    let (options, by) = (parse_options(options)?, parse_options(&to_json(&by))?);
    run.watch(move |job| predictions::count(&path, &options, by, &ids, job).map(|c| to_json(&c)))
}

#[pyfunction]
pub fn read_cells(
    py: Python,
    path: PathBuf,
    options: &str,
    columns: Vec<String>,
) -> PyResult<String> {
    let options = parse_options(options)?;
    let work = move || read::cells(&path, &options, columns);
    interruptible(py, work, || Ok(()), || ()).map(|cells| to_json(&cells))
}

/// Writes anything with Arrow's stream interface as Parquet.
#[pyfunction]
pub fn save_frame(frame: AnyRecordBatch, path: PathBuf) -> PyResult<()> {
    predictions::save(frame.into_reader()?, &path).map_err(raise)
}

#[pyfunction]
pub fn checksum(content: &[u8]) -> String {
    output::checksum(content)
}
