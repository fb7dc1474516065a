//! The instances of one split, in an order that is shuffled over the whole corpus.
//!
//! A *draw* is one pass over one post. All draws stand in a seeded random order, which is cut into
//! *windows*. A draw's randomness depends only on the seed, the pass and the post, so any window
//! can be made alone, in any process.

use std::sync::Arc;

use super::Options;
use super::masking::Masker;
use super::pairing::Pairer;
use super::store::Store;
use crate::error::Result;
use crate::prefetch::AHEAD;
use crate::random::{Permutation, Random};
use crate::shards::Batch;
use crate::text::vocabulary::Vocabulary;

/// About how many tokens of posts a window holds. This bounds a thread's memory.
const WINDOW_TOKENS: usize = 1 << 19;

pub(super) struct Source {
    pub store: Store,
    pub options: Options,
    vocabulary: Arc<Vocabulary>,
    split: u64,
    windows: u64,
}

impl Source {
    /// `split` keeps the randomness of train and dev apart.
    pub fn new(
        store: Store,
        split: usize,
        vocabulary: &Arc<Vocabulary>,
        options: &Options,
    ) -> Self {
        let (vocabulary, options) = (vocabulary.clone(), options.clone());
        let per_window = (WINDOW_TOKENS / store.mean_tokens().max(16)).max(1) as u64;
        let source = Self { store, options, vocabulary, split: split as u64, windows: 0 };
        Self { windows: source.draws().div_ceil(per_window), ..source }
    }

    pub fn draws(&self) -> u64 {
        self.store.len() as u64 * u64::from(self.options.dupe_factor)
    }

    pub fn windows(&self) -> u64 {
        self.windows
    }

    /// The number of draws before this window.
    pub fn first_draw(&self, window: u64) -> u64 {
        (u128::from(self.draws()) * u128::from(window) / u128::from(self.windows.max(1))) as u64
    }

    /// Replaces the contents of `batch` with the instances of one window. Shards hold epoch 0.
    pub fn fill(&self, epoch: u64, window: u64, batch: &mut Batch) -> Result<()> {
        let random = Random::new(self.options.seed).branch(epoch << 1 | self.split);
        let [of_order, of_draws, of_windows] = [0, 1, 2].map(|purpose| random.branch(purpose));
        let order = Permutation::new(self.draws(), of_order);
        let posts = self.store.len() as u64;
        let mut pairer = Pairer::new(&self.store, &self.vocabulary, &self.options);
        let mut masker = Masker::new(&self.vocabulary, &self.options);
        batch.clear();
        let (mut draws, mut likely) = (Vec::new(), Vec::new());
        let mut places = self.first_draw(window)..self.first_draw(window + 1);
        while !places.is_empty() {
            likely.clear();
            for draw in places.by_ref().take(2 * AHEAD).map(|place| order.get(place)) {
                let (post, random) = ((draw % posts) as usize, of_draws.branch(draw));
                likely.extend(pairer.likely_posts(post, random.clone()));
                draws.push((post, random));
            }
            self.store.expect(&likely);
            for (post, mut random) in draws.drain(..) {
                pairer.pairs(post, &mut random, |pair, random| masker.push(pair, random, batch))?;
            }
        }
        // One draw can give several instances, which would otherwise be neighbours.
        batch.shuffle(&mut of_windows.branch(window));
        Ok(())
    }
}
