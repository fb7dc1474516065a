//! The embeddings and the convolution, folded into one row of 16-bit integers for each token.

use std::io;
use std::iter::repeat_n;
use std::sync::OnceLock;

use bytemuck::Zeroable;
use memmap2::MmapMut;
use wide::{f32x8, i16x8};

use super::dense::Dense;
use super::kernel::{LANES, Line, Row, pool};
use crate::output::values;
use crate::prefetch::prefetch;

/// The most tokens that one position may see.
pub(super) const MOST_WIDTH: usize = 7;

/// The tokens that are folded together. Their rows fill a few large pages of memory.
const GROUP: usize = 1 << 13;

/// The rows of a group of tokens.
struct Folded {
    lines: MmapMut,
    scales: Vec<f32>,
}

/// Rows of float32, where they lie in the bytes of their file.
pub(super) struct Embeddings {
    pub file: MmapMut,
    pub start: usize,
}

pub(super) struct Convolution {
    embeddings: Embeddings,
    /// From an embedding to its row.
    filters: Dense,
    bias: Vec<f32>,
    width: usize,
    tokens: usize,
    /// Each group is folded when it is first needed, since a small job meets few of the tokens.
    folded: Vec<OnceLock<Folded>>,
    /// For the places outside a post.
    zeros: Vec<Line>,
}

impl Convolution {
    /// `weight` has the shape `[width, dimensions, channels]`.
    pub fn new(
        embeddings: Embeddings,
        tokens: usize,
        weight: &[f32],
        width: usize,
        bias: Vec<f32>,
    ) -> Self {
        let (channels, dimensions) = (bias.len(), weight.len() / width / bias.len());
        let filters = Dense::new(dimensions, vec![0.0; width * channels], |dimension, output| {
            let (line, lane) = (output / LANES, output % LANES);
            weight[(line % width * dimensions + dimension) * channels + line / width * LANES + lane]
        });
        let zeros = vec![Line::zeroed(); width * channels / LANES];
        let folded = (0..tokens.div_ceil(GROUP)).map(|_| OnceLock::new()).collect();
        Self { embeddings, filters, bias, width, tokens, folded, zeros }
    }

    /// The memory that it takes once every token is folded.
    pub fn bytes(&self) -> usize {
        self.embeddings.file.len() + self.tokens * (size_of_val(&self.zeros[..]) + size_of::<f32>())
    }

    #[cold]
    fn fold(&self, number: usize) -> Folded {
        let length = size_of::<f32>() * self.filters.inputs();
        let Embeddings { file, start } = &self.embeddings;
        let ids = number * GROUP..self.tokens.min((number + 1) * GROUP);
        let mut lines =
            large_pages(ids.len() * size_of_val(&self.zeros[..])).expect("memory for the student");
        let mut rows = bytemuck::cast_slice_mut(&mut lines).chunks_mut(self.filters.outputs() / 8);
        let (mut scales, mut exact) = (Vec::new(), Vec::new());
        for some in file[start + ids.start * length..start + ids.end * length].chunks(32 * length) {
            self.filters.apply(&values(some).collect::<Vec<f32>>(), &mut exact);
            let pairs = exact.chunks(self.filters.outputs()).zip(&mut rows);
            scales.extend(pairs.map(|(exact, row)| round(exact, row)));
        }
        Folded { lines, scales }
    }

    /// Adds to `features` the maximum of each channel over the post, and then its mean.
    pub fn apply<'a>(&'a self, ids: &[u32], rows: &mut Vec<Row<'a>>, features: &mut Vec<f32>) {
        let outside = repeat_n(Row { lines: &self.zeros, scale: 0.0 }, self.width / 2);
        let length = size_of_val(&self.zeros[..]);
        rows.clear();
        rows.extend(outside.clone());
        rows.extend(ids.iter().map(|&id| {
            let (group, at) = (id as usize / GROUP, id as usize % GROUP);
            let Folded { lines, scales } = self.folded[group].get_or_init(|| self.fold(group));
            let lines = bytemuck::cast_slice(&lines[at * length..][..length]);
            // The kernel asks for each later block itself.
            prefetch(lines, self.width);
            Row { lines, scale: scales[at] }
        }));
        rows.extend(outside);
        let before = features.len();
        features.resize(before + 2 * self.bias.len(), 0.0);
        let (maxima, sums) = features[before..].split_at_mut(self.bias.len());
        match self.width {
            1 => pool::<1>(rows, &self.bias, maxima, sums),
            3 => pool::<3>(rows, &self.bias, maxima, sums),
            5 => pool::<5>(rows, &self.bias, maxima, sums),
            _ => pool::<MOST_WIDTH>(rows, &self.bias, maxima, sums),
        }
        let share = 1.0 / ids.len().max(1) as f32;
        sums.iter_mut().for_each(|sum| *sum *= share);
    }
}

/// Writes `exact` as integers, and gives what one unit of them is worth.
fn round(exact: &[f32], out: &mut [i16x8]) -> f32 {
    let vectors = || exact.as_chunks().0.iter().map(|&eight| f32x8::from(eight));
    let largest = vectors().fold(f32x8::ZERO, |largest, own| largest.fast_max(own.abs()));
    let scale = largest.to_array().into_iter().fold(1e-30, f32::max) / f32::from(i16::MAX);
    for (out, value) in out.iter_mut().zip(vectors()) {
        let units = value / f32x8::splat(scale) + f32x8::HALF.copysign(value);
        *out = i16x8::from_i32x8_saturate(units.fast_trunc_int());
    }
    scale
}

/// Zeros. Touching small pages, and finding them again, takes longer than using them.
pub(super) fn large_pages(length: usize) -> io::Result<MmapMut> {
    let bytes = MmapMut::map_anon(length)?;
    #[cfg(target_os = "linux")]
    let _ = bytes.advise(memmap2::Advice::HugePage);
    Ok(bytes)
}
