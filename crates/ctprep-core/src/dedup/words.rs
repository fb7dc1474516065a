//! The words of a post, and their pairs.

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::text::ascii;
use crate::text::normalize::Mark;
use crate::text::normalize::chars::{is_word, lower_from};
use crate::text::scripts::{is_ideographic, is_unspaced_alphabet};

/// Hashes the words of posts, reusing its buffers.
#[derive(Debug, Default)]
pub struct Words {
    lower: String,
    hashes: Vec<u64>,
}

impl Words {
    /// One hash per word: a run of letters and digits in lower case, or an emoji. Mentions and
    /// links are left out.
    pub fn of(&mut self, text: &str, marks: impl IntoIterator<Item = Mark>) -> &[u64] {
        self.hashes.clear();
        let mut done = 0;
        for [start, end] in marks.into_iter().map(|mark| mark.map(|at| at as usize)) {
            self.push_words(&text[done..start]);
            if !text[..end].ends_with(|c: char| c.is_ascii_alphabetic()) {
                self.set_lower(&text[start..end]);
                self.hashes.push(xxh3_64(self.lower.as_bytes()));
            }
            done = end;
        }
        self.push_words(&text[done..]);
        &self.hashes
    }

    fn set_lower(&mut self, text: &str) {
        self.lower.clear();
        self.lower.push_str(text);
        lower_from(&mut self.lower, 0);
    }

    fn push_words(&mut self, text: &str) {
        self.set_lower(text);
        let Self { lower, hashes } = self;
        if lower.is_ascii() {
            ascii::words(lower.as_bytes(), false, |word| {
                hashes.push(xxh3_64(&lower.as_bytes()[word]))
            });
        } else {
            for run in lower.split(|c| !is_word(c)) {
                split_unspaced(run, |word| hashes.push(xxh3_64(word.as_bytes())));
            }
        }
    }
}

/// Calls `visit` with the words of a run of letters. Where a script does not show them, a Chinese or
/// Japanese character stands for a word, and so does each three letters in a row of an alphabet.
/// Single letters would not do there, since any two long texts share most pairs of them.
fn split_unspaced(mut run: &str, mut visit: impl FnMut(&str)) {
    while let Some(first) = run.chars().next() {
        let up_to = |end: &dyn Fn(char) -> bool| run.find(end).unwrap_or(run.len());
        let (word, rest) = run.split_at(match first {
            _ if is_ideographic(first) => first.len_utf8(),
            _ if is_unspaced_alphabet(first) => up_to(&|c| !is_unspaced_alphabet(c)),
            _ => up_to(&|c| is_ideographic(c) || is_unspaced_alphabet(c)),
        });
        if is_unspaced_alphabet(first) {
            let starts = || word.char_indices().map(|(at, _)| at);
            let ends = starts().skip(3).chain([word.len()]);
            starts().zip(ends).for_each(|(start, end)| visit(&word[start..end]));
        } else {
            visit(word);
        }
        run = rest;
    }
}

/// A hash of all words of a post, by which equal posts are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Digest([u64; 2]);

impl Digest {
    /// That of these words.
    pub fn of(words: &[u64]) -> Self {
        bytemuck::cast(xxh3_128(bytemuck::cast_slice(words)))
    }

    /// The post's key in the band of exact duplicates.
    pub fn key(self) -> u32 {
        (self.0[0] as u32).max(1)
    }
}

/// Replaces the contents of `out` with the set of neighbouring pairs of `words`, in any order.
pub fn shingles(words: &[u64], out: &mut Vec<u64>) {
    out.clear();
    out.extend(words.windows(2).map(|pair| xxh3_64(bytemuck::cast_slice(pair))));
    // Sorting takes longer than MinHash, and most posts have no two pairs that end in the same bits.
    let mut seen = [0_u64; 128];
    let may_repeat = out.iter().any(|&pair| {
        let (cell, bit) = (&mut seen[(pair >> 6) as usize % 128], 1 << (pair % 64));
        std::mem::replace(cell, *cell | bit) & bit != 0
    });
    if may_repeat {
        out.sort_unstable();
        out.dedup();
    }
}

/// The Jaccard similarity of two sorted sets, of which one is not empty.
pub(super) fn jaccard(a: &[u64], b: &[u64]) -> f64 {
    let (mut i, mut j, mut shared) = (0, 0, 0);
    while let (Some(x), Some(y)) = (a.get(i), b.get(j)) {
        shared += usize::from(x == y);
        i += usize::from(x <= y);
        j += usize::from(y <= x);
    }
    shared as f64 / (a.len() + b.len() - shared) as f64
}
