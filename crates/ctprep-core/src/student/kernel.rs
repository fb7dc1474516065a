//! The student's inner loop. Each channel has its own lane, so vectors of any width give the same
//! result.

use bytemuck::{Pod, Zeroable};

#[cfg(target_arch = "x86_64")]
use crate::prefetch::prefetch;

/// The channels of a *block*, which are worked on together.
pub(super) const LANES: usize = 32;

type Block = [f32; LANES];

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
pub(super) fn pool<const WIDTH: usize>(
    rows: &[Row],
    bias: &[f32],
    maxima: &mut [f32],
    sums: &mut [f32],
) {
    let outputs = maxima.as_chunks_mut().0.iter_mut().zip(sums.as_chunks_mut().0);
    for (block, (bias, (max, sum))) in bias.as_chunks().0.iter().zip(outputs).enumerate() {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the instructions.
            [*max, *sum] = unsafe { with_avx2::<WIDTH>(rows, block, bias) };
            continue;
        }
        [*max, *sum] = portable::<WIDTH>(rows, block, bias);
    }
}

fn portable<const WIDTH: usize>(rows: &[Row], block: usize, bias: &Block) -> [Block; 2] {
    use wide::{f32x8, i16x8, i32x8};

    let bias: [f32x8; LANES / 8] = bytemuck::cast(*bias);
    let [mut max, mut sum] = [[f32x8::ZERO; LANES / 8]; 2];
    for window in rows.array_windows::<WIDTH>() {
        let mut active = bias;
        for (place, row) in window.iter().enumerate() {
            let line: &[i16x8; LANES / 8] = bytemuck::cast_ref(&row.lines[block * WIDTH + place]);
            for (active, &units) in active.iter_mut().zip(line) {
                *active += f32x8::from_i32x8(i32x8::from_i16x8(units)) * f32x8::splat(row.scale);
            }
        }
        for at in 0..LANES / 8 {
            max[at] = active[at].fast_max(max[at]);
            sum[at] += active[at].fast_max(f32x8::ZERO);
        }
    }
    bytemuck::cast([max, sum])
}

/// The same, written out: `wide` chooses its instructions when it is compiled, and the compiler
/// leaves plain loops half scalar.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2<const WIDTH: usize>(rows: &[Row], block: usize, bias: &Block) -> [Block; 2] {
    use std::arch::x86_64::*;

    let (bias, zero): ([__m256; LANES / 8], _) = (bytemuck::cast(*bias), _mm256_setzero_ps());
    let [mut max, mut sum] = [[zero; LANES / 8]; 2];
    for window in rows.array_windows::<WIDTH>() {
        // Rare tokens are far away in memory, so the next block is asked for now.
        let next = &window[WIDTH / 2].lines[(block + 1) * WIDTH..];
        if !next.is_empty() {
            prefetch(next, WIDTH);
        }
        let mut active = bias;
        for (place, row) in window.iter().enumerate() {
            let line: &[__m128i; LANES / 8] = bytemuck::cast_ref(&row.lines[block * WIDTH + place]);
            for (active, &units) in active.iter_mut().zip(line) {
                let units = _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(units));
                *active = _mm256_add_ps(*active, _mm256_mul_ps(units, _mm256_set1_ps(row.scale)));
            }
        }
        for at in 0..LANES / 8 {
            max[at] = _mm256_max_ps(active[at], max[at]);
            sum[at] = _mm256_add_ps(sum[at], _mm256_max_ps(active[at], zero));
        }
    }
    bytemuck::cast([max, sum])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn every_processor_gives_the_same_bits() {
        let mut random = Random::new(1);
        let mut line = || Line(std::array::from_fn(|_| random.next() as i16));
        let table: Vec<Line> = (0..40 * 3).map(|_| line()).collect();
        let row = |(lines, n)| Row { lines, scale: 1e-4 / n as f32 };
        let rows: Vec<Row> = table.chunks(3).zip(1..).map(row).collect();
        let bias: Block = std::array::from_fn(|lane| lane as f32 / 10.0 - 2.0);
        for length in 2..rows.len() {
            let (mut max, mut sum) = ([0.0; LANES], [0.0; LANES]);
            pool::<3>(&rows[..length], &bias, &mut max, &mut sum);
            assert_eq!([max, sum], portable::<3>(&rows[..length], 0, &bias));
        }
    }
}
