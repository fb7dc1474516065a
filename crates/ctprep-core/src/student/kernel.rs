//! The student's inner loop. Each channel has its own lane, so vectors of any width give the same
//! result.

use bytemuck::{Pod, Zeroable};
use multiversion::multiversion;

use crate::prefetch::prefetch;

/// The channels of a *block*, which are worked on together.
pub(super) const LANES: usize = 32;

/// A block of channels, in one line of the processor's cache.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line(pub [i16; LANES]);

/// What a token adds to the channels: by block, then by its place in the window.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub lines: &'a [Line],
    /// What one unit of the lines is worth.
    pub scale: f32,
}

/// Convolves over each `WIDTH` rows, rectifies, and gives each channel's maximum and sum.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(super) fn pool<const WIDTH: usize>(
    rows: &[Row],
    bias: &[f32],
    maxima: &mut [f32],
    sums: &mut [f32],
) {
    // Rare tokens are far away in memory, so each block is asked for while the last is worked on.
    rows.iter().for_each(|row| prefetch(row.lines, WIDTH));
    let outputs = maxima.as_chunks_mut().0.iter_mut().zip(sums.as_chunks_mut().0);
    for (block, (bias, outputs)) in bias.as_chunks::<LANES>().0.iter().zip(outputs).enumerate() {
        let (mut max, mut sum) = ([0.0; LANES], [0.0; LANES]);
        for window in rows.array_windows::<WIDTH>() {
            prefetch(&window[WIDTH / 2].lines[(block + 1) * WIDTH..], WIDTH);
            let mut active = *bias;
            for (place, row) in window.iter().enumerate() {
                let line = &row.lines[block * WIDTH + place].0;
                (0..LANES).for_each(|lane| active[lane] += f32::from(line[lane]) * row.scale);
            }
            for lane in 0..LANES {
                // `f32::max` would spend instructions on NaNs, which cannot occur.
                max[lane] = if active[lane] > max[lane] { active[lane] } else { max[lane] };
                sum[lane] += if active[lane] > 0.0 { active[lane] } else { 0.0 };
            }
        }
        (*outputs.0, *outputs.1) = (max, sum);
    }
}
