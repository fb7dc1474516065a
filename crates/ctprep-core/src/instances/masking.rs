//! Whole-word masking.

use super::Options;
use super::pairing::Pair;
use crate::random::Random;
use crate::shards::{Batch, Instance};
use crate::text::vocabulary::Vocabulary;

pub(super) struct Masker<'a> {
    vocabulary: &'a Vocabulary,
    options: &'a Options,
    tokens: Vec<u32>,
    /// The start of each word not yet tried.
    starts: Vec<u32>,
    /// A bit for the start of each word to mask, which spares sorting them.
    chosen: Vec<u64>,
    /// The length of such a word, by its start.
    lengths: Vec<u32>,
    masks: Vec<[u32; 2]>,
}

impl<'a> Masker<'a> {
    pub fn new(vocabulary: &'a Vocabulary, options: &'a Options) -> Self {
        let (chosen, lengths) =
            (vec![0; options.max_seq_length.div_ceil(64)], vec![0; options.max_seq_length]);
        Self { vocabulary, options, tokens: vec![], starts: vec![], chosen, lengths, masks: vec![] }
    }

    /// Adds the special tokens to `pair`, masks it and appends it to `batch`.
    pub fn push(&mut self, pair: Pair, random: &mut Random, batch: &mut Batch) {
        let specials = self.vocabulary.specials();
        self.tokens.clear();
        self.starts.clear();
        self.tokens.push(specials.cls);
        for segment in [pair.first, pair.second].into_iter().filter(|s| !s.is_empty()) {
            self.note_words(segment);
            self.tokens.extend_from_slice(segment);
            self.tokens.push(specials.sep);
        }
        self.choose_words(random);

        self.masks.clear();
        let ordinary = self.vocabulary.ordinary();
        for start in set_bits(&self.chosen) {
            let (tenth, word) = (random.below(10), start..start + self.lengths[start] as usize);
            for (token, at) in self.tokens[word].iter_mut().zip(start as u32..) {
                self.masks.push([at, *token]);
                *token = match tenth {
                    0 => *token,
                    1 => ordinary[random.below(ordinary.len())],
                    _ => specials.mask,
                };
            }
        }
        let (first_length, random_next) = (pair.first.len() + 2, pair.random_next);
        batch.push(Instance {
            tokens: &self.tokens,
            first_length,
            masks: &self.masks,
            random_next,
        });
    }

    /// A segment's first token starts a word even if truncation took the word's real start.
    fn note_words(&mut self, segment: &[u32]) {
        let (offset, known) = (self.tokens.len() as u32, self.starts.len());
        self.starts.resize(known + segment.len(), offset);
        // Written without a branch, because no predictor can guess where words start.
        let (mut count, starts) = (known + 1, &mut self.starts[..]);
        for (&[before, id], at) in segment.array_windows().zip(offset + 1..) {
            starts[count] = at;
            count += usize::from(!self.vocabulary.are_joined(before, id));
        }
        self.starts.truncate(count);
    }

    /// Tries words in random order, and takes each that still fits in the number of masks.
    fn choose_words(&mut self, random: &mut Random) {
        let Options { masked_lm_prob, max_predictions, .. } = *self.options;
        let share = (self.tokens.len() as f64 * masked_lm_prob).round_ties_even() as usize;
        let wanted = share.clamp(1, max_predictions) as u32;
        let (mut left, mut shortest) = (wanted, (0, u32::MAX));
        self.chosen.fill(0);
        let mut choose = |start: u32, length: u32| {
            self.chosen[start as usize / 64] |= 1 << (start % 64);
            self.lengths[start as usize] = length;
        };
        while left > 0 && !self.starts.is_empty() {
            let start = self.starts.swap_remove(random.below(self.starts.len()));
            let rest = self.tokens[start as usize..].array_windows();
            let length =
                1 + rest.take_while(|&&[a, b]| self.vocabulary.are_joined(a, b)).count() as u32;
            if length <= left {
                choose(start, length);
                left -= length;
            } else if length < shortest.1 {
                shortest = (start, length);
            }
        }
        // An instance with no mask would teach nothing, so one word may exceed the share.
        if left == wanted {
            choose(shortest.0, shortest.1.min(max_predictions as u32));
        }
    }
}

fn set_bits(cells: &[u64]) -> impl Iterator<Item = usize> {
    cells.iter().enumerate().flat_map(|(number, &cell)| {
        let lowest = move |bits: u64| 64 * number + bits.trailing_zeros() as usize;
        let left = std::iter::successors(Some(cell), |bits| Some(bits & bits.wrapping_sub(1)));
        left.take_while(|&bits| bits != 0).map(lowest)
    })
}
