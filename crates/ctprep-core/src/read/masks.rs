//! Finds bytes 64 at a time, where they stand too close together for `memchr` to pay.

use wide::u8x16;

/// Up to 64 bytes of a text, filled up with zeros.
#[derive(Clone, Copy)]
pub(super) struct Chunk([u8x16; 4]);

impl Chunk {
    pub const LENGTH: usize = 64;

    /// The start of `text`.
    #[inline]
    pub fn of(text: &[u8]) -> Self {
        let bytes = text.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; Self::LENGTH];
            padded[..text.len()].copy_from_slice(text);
            padded
        });
        Self(bytemuck::cast(bytes))
    }

    /// A bit for each byte that is `byte`, the first byte's lowest.
    #[inline]
    pub fn mask(&self, byte: u8) -> u64 {
        let part =
            |n: usize| u64::from(self.0[n].simd_eq(u8x16::splat(byte)).to_bitmask()) << (16 * n);
        part(0) | part(1) | part(2) | part(3)
    }

    /// [`Self::mask`] in half as many steps.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn mask_with_avx2(&self, byte: u8) -> u64 {
        use std::arch::x86_64::*;

        let [low, high]: [__m256i; 2] = bytemuck::cast(self.0);
        let wanted = _mm256_set1_epi8(byte as i8);
        let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) as u32;
        let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) as u32;
        u64::from(low) | u64::from(high) << 32
    }

    /// The same bytes with `bits` set in each.
    #[inline]
    pub fn with_bits(&self, bits: u8) -> Self {
        Self(self.0.map(|part| part | u8x16::splat(bits)))
    }
}

/// Calls `visit` with each place of `byte` in `text`. It must not be zero.
#[inline]
pub(super) fn for_each_place(text: &[u8], byte: u8, mut visit: impl FnMut(usize)) {
    for start in (0..text.len()).step_by(Chunk::LENGTH) {
        let mut mask = Chunk::of(&text[start..]).mask(byte);
        while mask != 0 {
            visit(start + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
}
