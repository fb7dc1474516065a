//! The embeddings and the convolution, folded into one row of 16-bit integers for each token.

use std::iter::repeat_n;
use std::sync::OnceLock;

use bytemuck::Zeroable;
use memmap2::MmapMut;

use super::dense::Dense;
use super::kernel::{LANES, Line, Row, pool};
use crate::output::values;

/// The most tokens that one position may see.
pub(super) const MOST_WIDTH: usize = 7;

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
    /// Each is folded when it is first needed, since a small job meets few of the tokens.
    folded: Vec<OnceLock<(Box<[Line]>, f32)>>,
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
        let folded = (0..tokens).map(|_| OnceLock::new()).collect();
        let zeros = vec![Line::zeroed(); width * channels / LANES];
        Self { embeddings, filters, bias, width, folded, zeros }
    }

    /// The memory that it takes once every token is folded.
    pub fn bytes(&self) -> usize {
        self.embeddings.file.len() + self.folded.len() * (self.zeros.len() + 2) * size_of::<Line>()
    }

    #[cold]
    fn fold(&self, id: usize) -> (Box<[Line]>, f32) {
        let length = size_of::<f32>() * self.filters.inputs();
        let Embeddings { file, start } = &self.embeddings;
        let embedding: Vec<f32> = values(&file[start + id * length..][..length]).collect();
        let mut exact = vec![0.0; self.filters.outputs()];
        self.filters.apply(&embedding, &mut exact);
        let largest = exact.iter().fold(1e-30_f32, |largest, value| largest.max(value.abs()));
        let scale = largest / f32::from(i16::MAX);
        let round = |value: f32| (value / scale + 0.5_f32.copysign(value)) as i16;
        (exact.as_chunks().0.iter().map(|line| Line(line.map(round))).collect(), scale)
    }

    /// Replaces `features` with the maximum of each channel over the post, and then its mean.
    pub fn apply<'a>(&'a self, ids: &[u32], rows: &mut Vec<Row<'a>>, features: &mut Vec<f32>) {
        let outside = repeat_n(Row { lines: &self.zeros, scale: 0.0 }, self.width / 2);
        rows.clear();
        rows.extend(outside.clone());
        rows.extend(ids.iter().map(|&id| {
            let (lines, scale) = self.folded[id as usize].get_or_init(|| self.fold(id as usize));
            Row { lines, scale: *scale }
        }));
        rows.extend(outside);
        features.resize(2 * self.bias.len(), 0.0);
        let (maxima, sums) = features.split_at_mut(self.bias.len());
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
