//! The rule itself: a post is dropped when it resembles an earlier, kept post.

use super::index::{Capacity, Index, Probe};
use super::{BUCKET_LIMIT, Banding};
use crate::error::Result;
use crate::filter::Reason;
use crate::job::Arena;

/// Shorter posts are dropped only for equal words.
const NEAR_WORDS: usize = 5;

/// Why a post is dropped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// `Excluded`, `Duplicate` or `NearDuplicate`.
    pub reason: Reason,
    /// The caller's number for the text that it resembles.
    pub original: u32,
    /// The Jaccard similarity of their word pairs; 1 for equal words.
    pub similarity: f64,
}

/// Judges posts that arrive in time order.
pub struct Resolver<'a> {
    banding: Banding,
    evaluation: Index<'a>,
    kept: Index<'a>,
    probe: Probe,
}

impl<'a> Resolver<'a> {
    /// A resolver with room for these evaluation texts and posts.
    pub fn new(banding: Banding, [texts, posts]: [Capacity; 2], arena: &'a Arena) -> Result<Self> {
        let [evaluation, kept] = [texts, posts].map(|room| Index::new(banding, room, arena));
        Ok(Self { banding, evaluation: evaluation?, kept: kept?, probe: Probe::default() })
    }

    /// Adds a text of an evaluation set. These come before the first post.
    pub fn exclude(&mut self, number: u32, words: &[u64]) {
        self.probe.start(words);
        if self.evaluation.equal(&self.probe).is_none() {
            self.probe.finish(words, self.banding);
            self.evaluation.insert(number, &self.probe);
        }
    }

    /// Keeps the post, or says why not.
    pub fn judge(&mut self, number: u32, words: &[u64]) -> Option<Match> {
        let found = self.find(words);
        if found.is_none() {
            self.kept.insert(number, &self.probe);
        }
        found
    }

    /// The text that these words repeat, if any. It keeps nothing.
    pub fn find(&mut self, words: &[u64]) -> Option<Match> {
        let found = |reason, (original, similarity)| Some(Match { reason, original, similarity });
        let Self { banding, evaluation, kept, probe } = self;
        probe.start(words);
        // A kept post was not excluded, so nor is its copy, and that needs no MinHash.
        for (index, reason) in [(&*kept, Reason::Duplicate), (&*evaluation, Reason::Excluded)] {
            if let Some(original) = index.equal(probe) {
                return found(reason, (original, 1.0));
            }
        }
        probe.finish(words, *banding);
        if words.len() >= NEAR_WORDS {
            if let Some(best) = evaluation.nearest(probe, banding.threshold(), usize::MAX) {
                return found(Reason::Excluded, best);
            }
            if let Some(best) = kept.nearest(probe, banding.threshold(), BUCKET_LIMIT) {
                return found(Reason::NearDuplicate, best);
            }
        }
        None
    }
}
