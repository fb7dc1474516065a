//! Instances in memory, which the trainer gathers into batches and has packed.

use std::ops::Range;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use ctprep_core::instances::{CorpusNote, Options};
use ctprep_core::packing::Packer;
use ctprep_core::shards::{Batch, Instance, ShardReader};

use crate::text::Tokenizer;
use crate::{parse_options, raise};

/// A feature's name, shape and 32-bit values.
type Feature<'py> = (&'static str, Vec<usize>, Bound<'py, PyByteArray>);

#[pyclass(frozen)]
pub struct Instances(pub Batch);

#[pymethods]
impl Instances {
    /// Rows of token ids as instances of one segment, with any masks: a position and a target.
    #[new]
    fn new(rows: Vec<Vec<u32>>, masks: Vec<Vec<[u32; 2]>>) -> Self {
        let mut batch = Batch::default();
        for (number, tokens) in rows.iter().enumerate() {
            let masks = masks.get(number).map_or(&[][..], Vec::as_slice);
            batch.push(Instance { tokens, first_length: tokens.len(), masks, random_next: false });
        }
        Self(batch)
    }

    /// A shard's instances, in the order for one visit to it.
    #[staticmethod]
    fn decode(
        py: Python,
        tokenizer: &Tokenizer,
        options: &str,
        shard: &[u8],
        path: &str,
        order: (u64, u64),
    ) -> PyResult<Self> {
        let (options, vocabulary): (Options, _) = (parse_options(options)?, &*tokenizer.vocabulary);
        let decode = || {
            let (shape, mut batch) = (options.shape(vocabulary.specials().pad)?, Batch::default());
            let reader = ShardReader { format: options.format, shape, vocabulary };
            reader.decode(shard, Path::new(path), |instance| {
                batch.push(instance);
                true
            })?;
            batch.reorder(order.0, order.1);
            Ok(Self(batch))
        };
        py.detach(decode).map_err(raise)
    }

    /// Stretches of others, each from a start to a stop, end to end.
    #[staticmethod]
    fn join(stretches: Vec<(PyRef<Self>, usize, usize)>) -> Self {
        let mut batch = Batch::default();
        for (other, start, end) in stretches {
            Range { start, end }.for_each(|number| batch.push(other.0.get(number)));
        }
        Self(batch)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn pack<'py>(
        &self,
        py: Python<'py>,
        packer: &str,
        seed: u64,
        step: u64,
    ) -> PyResult<Vec<Feature<'py>>> {
        let packer: Packer = parse_options(packer)?;
        let features = py.detach(|| packer.pack(&self.0, seed, step)).into_iter();
        let bytes = |values: &[i32]| PyByteArray::new(py, bytemuck::cast_slice(values));
        Ok(features.map(|feature| (feature.name, feature.shape, bytes(&feature.values))).collect())
    }
}

#[pyfunction]
pub fn is_outdated(corpus: &str, instances: PathBuf) -> PyResult<Option<bool>> {
    parse_options::<CorpusNote>(corpus).map(|note| note.is_outdated(&instances))
}
