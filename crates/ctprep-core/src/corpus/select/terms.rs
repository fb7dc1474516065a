//! A post's *terms*, which are its words and word pairs, and what each says of its likeness to the
//! table. These are DSIR's hashed importance weights (arXiv:2302.03169), smoothed for small tables.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use regex::Regex;

use crate::dedup::{Words, shingles};
use crate::text::normalize::{self, Mark, Normalizer, Style};

/// Terms share this many weights.
pub(super) const BUCKETS: usize = 1 << 21;
/// Added to both counts of a term, so that a rare one says little.
const SMOOTHING: f64 = 0.5;

/// Placeholders with the length of their run, and named emoji.
static MARKED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:[0-9]+ )?twitteru(?:ser|rl)|@USER|HTTPURL|:[^ :]+:").expect("a valid pattern")
});

/// Finds the words and terms of normalised texts, reusing its buffers.
pub(super) struct Terms {
    /// For the one style that leaves emoji as they are.
    normalizer: Option<Normalizer>,
    words: Words,
    buckets: Vec<u64>,
}

impl Terms {
    pub fn new(options: normalize::Options) -> Self {
        let normalizer = (options.style == Style::Cardiff).then(|| Normalizer::new(options));
        Self { normalizer, words: Words::default(), buckets: Vec::new() }
    }

    /// The words by which duplicates are known, and the bucket of each distinct term. A corpus
    /// does not keep the normaliser's marks, so they are found again.
    pub fn of(&mut self, text: &str) -> (&[u64], impl ExactSizeIterator<Item = usize>) {
        let words = match &mut self.normalizer {
            Some(normalizer) => {
                let again = normalizer.normalize(text);
                self.words.of(again.text(), again.marks().iter().copied())
            }
            None => {
                let mark = |found: regex::Match| -> Mark { [found.start() as _, found.end() as _] };
                self.words.of(text, MARKED.find_iter(text).map(mark))
            }
        };
        shingles(words, &mut self.buckets);
        self.buckets.extend(words);
        self.buckets.sort_unstable();
        self.buckets.dedup();
        (words, self.buckets.iter().map(|&term| term as usize % BUCKETS))
    }
}

/// In how many texts each bucket occurs.
pub(super) struct Frequencies(Vec<AtomicU32>);

impl Frequencies {
    pub fn new() -> Self {
        Self((0..BUCKETS).map(|_| AtomicU32::new(0)).collect())
    }

    pub fn add(&self, buckets: impl Iterator<Item = usize>) {
        for bucket in buckets {
            self.0[bucket].fetch_add(1, Relaxed);
        }
    }

    fn counts(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|count| f64::from(count.load(Relaxed)))
    }

    /// For each bucket, the logarithm of its count here over what `corpus` would lead us to expect.
    pub fn weights(&self, corpus: &Self) -> Vec<f32> {
        let scale = self.counts().sum::<f64>() / corpus.counts().sum::<f64>().max(1.0);
        let ratio = |(own, theirs): (f64, f64)| (own + SMOOTHING) / (theirs * scale + SMOOTHING);
        // The system's logarithm may differ in its last bit between machines.
        self.counts().zip(corpus.counts()).map(|pair| libm::log(ratio(pair)) as f32).collect()
    }
}

/// A plain sum would favour short posts, since most weights are negative, and a mean long ones.
pub(super) fn likeness(buckets: impl ExactSizeIterator<Item = usize>, weights: &[f32]) -> f32 {
    let count = buckets.len();
    let sum: f32 = buckets.map(|bucket| weights[bucket]).sum();
    if count == 0 { f32::MIN } else { sum / (count as f32).sqrt() }
}
