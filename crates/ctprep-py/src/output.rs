//! The core's rules for output folders, for the trainer.

use std::path::{Path, PathBuf};

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use ctprep_core::Result;
use ctprep_core::output::{self, Disk, Kind, Store};

use crate::watch::in_python;
use crate::{parse_options, raise, to_json};

/// A folder in a bucket: a Python object with the methods of a [`Store`].
struct Bucket(Py<PyAny>);

impl Bucket {
    fn call(&self, method: &str, arguments: impl for<'py> PyCallArgs<'py>) -> Result<Py<PyAny>> {
        in_python(|py| Ok(self.0.bind(py).call_method1(method, arguments)?.unbind()))
    }
}

impl Store for Bucket {
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let found = self.call("read", (name,))?;
        in_python(|py| Ok(found.extract::<Option<PyBackedBytes>>(py)?.map(|b| b.to_vec())))
    }

    fn exists(&self, name: &str) -> Result<bool> {
        let found = self.call("exists", (name,))?;
        in_python(|py| found.is_truthy(py))
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.call("write", (name, bytes)).map(drop)
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.call("remove", (name,)).map(drop)
    }
}

/// Holds a folder until `release`.
#[pyclass]
pub struct Claim(Option<output::Claim>);

impl Claim {
    fn held(&mut self) -> &mut output::Claim {
        self.0.as_mut().expect("a claim is not used after its release")
    }
}

#[pymethods]
impl Claim {
    #[new]
    fn new(
        root: PathBuf,
        kind: &str,
        overwrite: bool,
        bucket: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let store: Box<dyn Store> = match bucket {
            Some(bucket) => Box::new(Bucket(bucket)),
            None => Box::new(Disk::lock(&root).map_err(raise)?),
        };
        let claim = output::Claim::open(&root, store, parse_kind(kind)?, overwrite);
        Ok(Self(Some(claim.map_err(raise)?)))
    }

    fn manifest(&mut self) -> Option<&str> {
        self.held().manifest()
    }

    fn occupied(&mut self, why: &str) -> PyErr {
        raise(self.held().occupied(why))
    }

    fn require_same(&mut self, before: &str, now: &str) -> PyResult<()> {
        let (before, now): (serde_json::Value, _) = (parse_options(before)?, parse_options(now)?);
        self.held().require_same(&before, &now).map_err(raise)
    }

    fn refuse_strangers(&mut self, names: Vec<String>) -> PyResult<()> {
        self.held().refuse_strangers(&names).map_err(raise)
    }

    fn refuse_inputs(&mut self, inputs: Vec<PathBuf>) -> PyResult<()> {
        self.held().refuse_inputs(inputs).map_err(raise)
    }

    fn correct(&mut self, names: Vec<String>) {
        self.held().correct(names);
    }

    fn write(&mut self, py: Python, name: &str, content: &[u8]) -> PyResult<()> {
        py.detach(|| self.held().write(name, content)).map_err(raise)
    }

    fn commit(&mut self, manifest: &str) -> PyResult<()> {
        self.held().commit(manifest).map_err(raise)
    }

    fn release(&mut self) {
        self.0 = None;
    }
}

fn parse_kind(kind: &str) -> PyResult<Kind> {
    parse_options(&to_json(&kind))
}

#[pyfunction]
pub fn check_manifest(text: &str, kind: &str, place: &str) -> PyResult<()> {
    output::check_header(text, parse_kind(kind)?, Path::new(place)).map_err(raise)
}

#[pyfunction]
pub fn format_version(kind: &str) -> PyResult<u32> {
    parse_kind(kind).map(Kind::format_version)
}

#[pyfunction]
pub fn settle(py: Python, file: PathBuf, place: PathBuf) -> PyResult<()> {
    py.detach(|| output::settle(&file, &place)).map_err(raise)
}
