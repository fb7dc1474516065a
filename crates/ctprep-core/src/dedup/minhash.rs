//! Cheap summaries of a post that say which others it may resemble.

use bytemuck::{Pod, Zeroable};
use multiversion::multiversion;

use super::Digest;
use crate::error::{Result, require};
use crate::random::Random;

const HASHES: usize = 120;
/// The share of pairs right at the threshold that must become candidates.
const RECALL: f64 = 0.98;

const MULTIPLIERS: [u32; HASHES] = {
    let (mut all, mut random, mut at) = ([0; HASHES], Random::new(0), 0);
    while at < HASHES {
        all[at] = random.next() as u32 | 1;
        at += 1;
    }
    all
};

/// A similarity threshold, and the split of the hashes into bands that suits it.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Banding {
    threshold: f64,
    rows: usize,
}

impl Banding {
    /// The band whose key is a hash of all words, for exact duplicates. The others are MinHash.
    pub const EXACT: usize = 0;

    /// Takes the longest bands that keep recall: 24 of 5 hashes at the usual 0.7.
    pub fn new(threshold: f64) -> Result<Self> {
        require((0.1..=1.0).contains(&threshold), "--near-threshold must be 0.1 to 1")?;
        let missed = |rows: usize| (1.0 - threshold.powi(rows as i32)).powi((HASHES / rows) as i32);
        let rows = (2..=5).rev().find(|&rows| missed(rows) <= 1.0 - RECALL).unwrap_or(1);
        Ok(Self { threshold, rows })
    }

    /// The least similarity of a near-duplicate.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// The number of keys that a post has.
    pub fn bands(&self) -> usize {
        1 + HASHES / self.rows
    }

    /// The key of a post that takes no part in a band.
    pub const ABSENT: u32 = 0;

    /// Replaces the contents of `keys` with the post's key in each band. A post without pairs has
    /// no MinHash.
    pub fn keys(&self, words: Digest, shingles: &[u64], keys: &mut Vec<u32>) {
        keys.clear();
        keys.push(words.key());
        if shingles.is_empty() {
            return keys.resize(self.bands(), Self::ABSENT);
        }
        let mix = |key: u64, &least: &u32| {
            (key.rotate_left(29) ^ u64::from(least)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let minima = minima(shingles);
        keys.extend(
            minima.chunks(self.rows).map(|band| ((band.iter().fold(0, mix) >> 32) as u32).max(1)),
        );
    }
}

/// Shingles are already well mixed, so an odd multiplier is permutation enough.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2", "x86_64+sse4.1"))]
fn minima(shingles: &[u64]) -> [u32; HASHES] {
    let mut least = [u32::MAX; HASHES];
    for &shingle in shingles {
        for (least, multiplier) in least.iter_mut().zip(&MULTIPLIERS) {
            *least = (*least).min((shingle as u32).wrapping_mul(*multiplier));
        }
    }
    least
}

/// The size of a set of shingles, and the parity of how many fall in each of 128 bins.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Sketch {
    parity: [u32; 4],
    size: u32,
}

impl Sketch {
    /// The sketch of a set.
    pub fn of(shingles: &[u64]) -> Self {
        let parity = shingles.iter().fold(0_u128, |bits, shingle| bits ^ 1 << (shingle >> 57));
        Self { parity: bytemuck::cast(parity), size: shingles.len() as u32 }
    }

    /// The size of the set.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// False only if the sets are surely less similar: each bin whose parity differs holds a
    /// shingle that just one of them has.
    pub fn may_reach(&self, other: &Self, threshold: f64) -> bool {
        let [a, b]: [u128; 2] = bytemuck::cast([self.parity, other.parity]);
        let unshared = f64::from((a ^ b).count_ones().max(self.size.abs_diff(other.size)));
        let total = f64::from(self.size) + f64::from(other.size);
        total - unshared + 1e-6 >= threshold * (total + unshared)
    }
}
