//! The embeddings and the convolution, folded into one row of 16-bit integers for each token.

use std::iter::repeat_n;
use std::sync::OnceLock;

use bytemuck::Zeroable;
use memmap2::MmapMut;
use wide::{f32x8, i16x8};

use super::dense::Dense;
use super::kernel::{LANES, Line, Row, pool};
use crate::output::values;

/// The most tokens that one position may see.
pub(super) const MOST_WIDTH: usize = 7;

/// The tokens that are folded together. One alone would spend its time waiting for the filters.
const GROUP: usize = 4;

/// The rows of a group of tokens.
struct Folded {
    lines: Box<[Line]>,
    scales: [f32; GROUP],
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
    /// Each is folded when it is first needed, since a small job meets few of the tokens.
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
        let folded = (0..tokens.div_ceil(GROUP)).map(|_| OnceLock::new()).collect();
        let zeros = vec![Line::zeroed(); width * channels / LANES];
        Self { embeddings, filters, bias, width, tokens, folded, zeros }
    }

    /// The memory that it takes once every token is folded.
    pub fn bytes(&self) -> usize {
        let lines = self.folded.len() * GROUP * (self.zeros.len() + 1);
        self.embeddings.file.len() + lines * size_of::<Line>()
    }

    #[cold]
    fn fold(&self, group: usize) -> Folded {
        let length = size_of::<f32>() * self.filters.inputs();
        let Embeddings { file, start } = &self.embeddings;
        let ids = group * GROUP..self.tokens.min((group + 1) * GROUP);
        let bytes = &file[start + ids.start * length..start + ids.end * length];
        let mut exact = Vec::new();
        self.filters.apply(&values(bytes).collect::<Vec<f32>>(), &mut exact);
        let (mut lines, mut scales) = (Vec::with_capacity(exact.len() / LANES), [0.0; GROUP]);
        for (row, scale) in exact.chunks(self.filters.outputs()).zip(&mut scales) {
            let vectors = || row.as_chunks().0.iter().map(|&eight| f32x8::from(eight));
            let largest = vectors().fold(f32x8::ZERO, |largest, own| largest.fast_max(own.abs()));
            *scale = largest.to_array().into_iter().fold(1e-30, f32::max) / f32::from(i16::MAX);
            let round = |eight: [f32; 8]| {
                let value = f32x8::from(eight);
                let units = value / f32x8::splat(*scale) + f32x8::HALF.copysign(value);
                i16x8::from_i32x8_saturate(units.fast_trunc_int())
            };
            let line = |&own: &[f32; LANES]| -> Line {
                bytemuck::cast(bytemuck::cast::<_, [[f32; 8]; LANES / 8]>(own).map(round))
            };
            lines.extend(row.as_chunks().0.iter().map(line));
        }
        Folded { lines: lines.into(), scales }
    }

    /// Adds to `features` the maximum of each channel over the post, and then its mean.
    pub fn apply<'a>(&'a self, ids: &[u32], rows: &mut Vec<Row<'a>>, features: &mut Vec<f32>) {
        let outside = repeat_n(Row { lines: &self.zeros, scale: 0.0 }, self.width / 2);
        let length = self.zeros.len();
        rows.clear();
        rows.extend(outside.clone());
        rows.extend(ids.iter().map(|&id| {
            let (group, at) = (id as usize / GROUP, id as usize % GROUP);
            let Folded { lines, scales } = self.folded[group].get_or_init(|| self.fold(group));
            Row { lines: &lines[at * length..][..length], scale: scales[at] }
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
