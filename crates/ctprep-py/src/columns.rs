//! Texts in, and results out, as Python lists or as Arrow arrays.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, UInt32Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyByteArray, PyList, PyString};
use pyo3_arrow::PyChunkedArray;
use pyo3_arrow::input::AnyArray;

use ctprep_core::text::columns::Texts;
use ctprep_core::{Job, Result};

use crate::watch::Run;

/// The texts of one task. No more than this many are not worth a thread.
const CHUNK: usize = 1 << 11;
/// Nor are fewer bytes than these.
const QUICK_BYTES: usize = 1 << 20;

pub enum Column {
    List(Vec<Option<PyBackedStr>>),
    Arrow(Vec<ArrayRef>),
}

impl Column {
    pub fn new(texts: &Bound<PyAny>) -> PyResult<Self> {
        let Ok(list) = texts.cast::<PyList>() else {
            let (chunks, field) = texts.extract::<AnyArray>()?.into_chunked_array()?.into_inner();
            let kind = match field.data_type() {
                DataType::Dictionary(_, values) => values,
                other => other,
            };
            if !(kind.is_string() || kind.is_null()) {
                return Err(PyTypeError::new_err(format!("the texts must be strings, not {kind}")));
            }
            return Ok(Self::Arrow(chunks));
        };
        let convert = |(number, text): (usize, Bound<PyAny>)| {
            if number % CHUNK == 0 {
                text.py().check_signals()?;
            }
            let Some(text) = text.extract::<Option<Bound<PyString>>>()? else { return Ok(None) };
            // A lone surrogate costs only itself.
            let mended = |_| PyString::new(text.py(), &text.to_string_lossy()).try_into();
            PyBackedStr::try_from(text.clone()).or_else(mended).map(Some)
        };
        list.iter().enumerate().map(convert).collect::<PyResult<_>>().map(Self::List)
    }

    fn with_texts<T>(&self, work: impl FnOnce(Texts) -> T) -> T {
        match self {
            Self::List(texts) => work(&texts.iter().map(Option::as_deref).collect::<Vec<_>>()),
            Self::Arrow(chunks) => {
                let views = |chunk| arrow_cast::cast(chunk, &DataType::Utf8View).expect("strings");
                let chunks: Vec<ArrayRef> =
                    chunks.iter().map(|chunk: &ArrayRef| views(chunk)).collect();
                work(&chunks.iter().flat_map(|chunk| chunk.as_string_view()).collect::<Vec<_>>())
            }
        }
    }

    fn is_quick(&self) -> bool {
        match self {
            Self::List(texts) => {
                texts.len() <= CHUNK
                    && texts.iter().flatten().map(|t| t.len()).sum::<usize>() < QUICK_BYTES
            }
            Self::Arrow(chunks) => {
                chunks.iter().map(|chunk| chunk.get_buffer_memory_size()).sum::<usize>()
                    < QUICK_BYTES / 4
            }
        }
    }

    /// Applies `function` to stretches of the texts, on all threads. `run` makes a [`Run`].
    pub fn map<'py>(
        self,
        run: &Bound<'py, PyAny>,
        function: impl Fn(Texts) -> ArrayRef + Send + Sync + 'static,
    ) -> PyResult<Bound<'py, PyAny>> {
        if self.is_quick() {
            let array = run.py().detach(|| self.with_texts(&function));
            return export(run.py(), vec![array], matches!(self, Self::List(_)));
        }
        self.reduce(run, move |texts, job| {
            let chunks = texts.len().div_ceil(CHUNK).max(1);
            job.run(0..chunks, |n| {
                Ok(function(&texts[n * CHUNK..texts.len().min((n + 1) * CHUNK)]))
            })
        })
    }

    /// Applies `function` to all texts at once.
    pub fn reduce<'py>(
        self,
        run: &Bound<'py, PyAny>,
        function: impl FnOnce(Texts, &Job) -> Result<Vec<ArrayRef>> + Send + 'static,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (as_list, ours) = (matches!(self, Self::List(_)), Arc::new(self));
        // Shared, so that the strings are released here, where we hold the GIL.
        let theirs = ours.clone();
        let work = move |job: &Job| theirs.with_texts(|texts| function(texts, job));
        export(run.py(), run.call0()?.extract::<Run>()?.watch(work)?, as_list)
    }
}

fn export(py: Python, chunks: Vec<ArrayRef>, as_list: bool) -> PyResult<Bound<PyAny>> {
    if !as_list {
        return Ok(Bound::new(py, PyChunkedArray::from_array_refs(chunks)?)?.into_any());
    }
    // Rows of numbers are for NumPy, and no object is made for each.
    if chunks[0].as_fixed_size_list_opt().is_some() {
        let rows = chunks.iter().map(|chunk| chunk.as_fixed_size_list().values());
        let bytes = rows.map(|rows| rows.as_primitive::<Float32Type>().values().inner().as_slice());
        return Ok(PyByteArray::new(py, &bytes.collect::<Vec<_>>().concat()).into_any());
    }
    let (list, mut numbers) = (PyList::empty(py), Vec::new());
    let mut fill = || {
        chunks.iter().try_for_each(|chunk| {
            py.check_signals()?;
            (0..chunk.len()).try_for_each(|at| list.append(item(py, &**chunk, at, &mut numbers)?))
        })
    };
    let makes_many_lists = chunks[0].len() >= CHUNK / 4 && chunks[0].data_type().is_nested();
    if makes_many_lists { without_collector(py, fill) } else { fill() }?;
    Ok(list.into_any())
}

/// New lists make Python look for cycles again and again, which takes longer than making them.
fn without_collector(py: Python, work: impl FnOnce() -> PyResult<()>) -> PyResult<()> {
    let gc = py.import("gc")?;
    if !gc.call_method0("isenabled")?.is_truthy()? {
        return work();
    }
    gc.call_method0("disable")?;
    let result = work();
    gc.call_method0("enable").and(result)
}

/// A string, a number or a list of those. Token ids recur, so `numbers` has an object for each.
fn item<'py>(
    py: Python<'py>,
    array: &dyn Array,
    at: usize,
    numbers: &mut Vec<Option<Bound<'py, PyAny>>>,
) -> PyResult<Bound<'py, PyAny>> {
    if array.is_null(at) {
        return Ok(py.None().into_bound(py));
    }
    if let Some(strings) = array.as_string_opt::<i64>() {
        return Ok(PyString::new(py, strings.value(at)).into_any());
    }
    let Some(lists) = array.as_list_opt::<i64>() else {
        return Ok(array.as_primitive::<UInt32Type>().value(at).into_pyobject(py)?.into_any());
    };
    let span = lists.value_offsets()[at] as usize..lists.value_offsets()[at + 1] as usize;
    let list = match lists.values().as_primitive_opt::<UInt32Type>() {
        Some(ids) if ids.len() < 1 << 12 => PyList::new(py, &ids.values()[span]),
        Some(ids) => PyList::new(
            py,
            ids.values()[span].iter().map(|&id| {
                numbers.resize(numbers.len().max(id as usize + 1), None);
                numbers[id as usize]
                    .get_or_insert_with(|| pyo3::types::PyInt::new(py, id).into_any())
                    .clone()
            }),
        ),
        None => PyList::new(py, span.map(|at| lists.values().as_string::<i64>().value(at))),
    };
    list.map(Bound::into_any)
}
