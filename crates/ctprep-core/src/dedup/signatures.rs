//! The sketches and keys of a run of posts.

use super::{Banding, Digest, Sketch, shingles};

/// One sketch per post, and for each band one key per post.
#[derive(Debug)]
pub struct Signatures {
    /// In the order of the posts.
    pub sketches: Vec<Sketch>,
    /// By band, then in the order of the posts.
    pub bands: Vec<Vec<u32>>,
    banding: Banding,
    pairs: Vec<u64>,
    keys: Vec<u32>,
}

impl Signatures {
    /// None yet, with room for that many posts.
    pub fn new(banding: Banding, posts: usize) -> Self {
        let bands = (0..banding.bands()).map(|_| Vec::with_capacity(posts)).collect();
        Self { sketches: Vec::with_capacity(posts), bands, banding, pairs: vec![], keys: vec![] }
    }

    /// Adds a post with these words, or one that takes no part.
    pub fn push(&mut self, words: Option<&[u64]>) {
        shingles(words.unwrap_or_default(), &mut self.pairs);
        self.sketches.push(Sketch::of(&self.pairs));
        match words {
            Some(words) => self.banding.keys(Digest::of(words), &self.pairs, &mut self.keys),
            None => self.keys = vec![Banding::ABSENT; self.bands.len()],
        }
        self.bands.iter_mut().zip(&self.keys).for_each(|(band, &key)| band.push(key));
    }
}
