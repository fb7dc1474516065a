//! Unigram's search for the likeliest pieces of one word. The `tokenizers` crate makes a string of
//! each piece, which takes several times as long as the search.

use yada::DoubleArray;
use yada::builder::DoubleArrayBuilder;

/// The pieces, with a space for `▁`, and the logarithm of each one's probability.
pub struct Pieces {
    trie: DoubleArray<Vec<u8>>,
    scores: Vec<f64>,
}

/// The best way to a place in the word.
#[derive(Clone, Copy)]
struct Step {
    score: f64,
    start: u32,
    id: u32,
}

const UNREACHED: Step = Step { score: f64::NEG_INFINITY, start: 0, id: 0 };

/// The buffers of a search.
#[derive(Default)]
pub struct Lattice {
    word: String,
    steps: Vec<Step>,
}

impl Pieces {
    /// None if the trie cannot hold these pieces, as when two are the same.
    pub fn new(mut pieces: Vec<(Vec<u8>, u32)>, scores: Vec<f64>) -> Option<Self> {
        pieces.sort_unstable();
        let trie = DoubleArray::new(DoubleArrayBuilder::build(&pieces).ok()?).ok()?;
        Some(Self { trie, scores })
    }

    /// Appends the ids of `word` after a space. Gives false instead if a character is no piece.
    pub fn encode(&self, word: &str, lattice: &mut Lattice, ids: &mut Vec<u32>) -> bool {
        let Lattice { word: spaced, steps } = lattice;
        spaced.clear();
        spaced.extend([" ", word]);
        steps.clear();
        steps.resize(spaced.len() + 1, UNREACHED);
        steps[0].score = 0.0;
        for (start, c) in spaced.char_indices() {
            let (so_far, mut is_known) = (steps[start].score, false);
            for (id, length) in self.trie.common_prefix_search(&spaced.as_bytes()[start..]) {
                let score = so_far + self.scores[id as usize];
                if score > steps[start + length].score {
                    steps[start + length] = Step { score, start: start as u32, id };
                }
                is_known |= length == c.len_utf8();
            }
            if !is_known {
                return false;
            }
        }
        let (known, mut end) = (ids.len(), spaced.len());
        while end > 0 {
            ids.push(steps[end].id);
            end = steps[end].start as usize;
        }
        ids[known..].reverse();
        true
    }
}
