//! The counts behind the report.

use std::collections::BTreeMap;

use chrono::DateTime;
use serde::{Deserialize, Serialize};

use crate::scan::{add_at, add_by_name};

/// Posts of more words count as this long.
pub const MOST_WORDS: usize = 500;
pub(super) const LISTED_GROUPS: usize = 10;

/// What a corpus is made of.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Statistics {
    /// The posts that reached the language filter, by language code, `other` or `none`.
    pub languages: BTreeMap<String, u64>,
    /// The codes in `lang` that the detector does not know. With any, it judges no post.
    #[serde(default)]
    pub undetectable_languages: Vec<String>,
    /// For each keyword in turn, the posts that passed that filter and have it.
    pub keywords: Vec<u64>,
    /// Kept posts by their day in UTC. Those with no time are not here.
    pub days: BTreeMap<String, u64>,
    /// Kept posts by their number of words, from 0.
    pub lengths: Vec<u64>,
    /// The kept posts that had the most duplicates.
    pub largest_groups: Vec<Group>,
}

/// A kept post and its duplicates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    /// The post that was kept.
    pub kept_id: String,
    /// The start of its text.
    pub text: String,
    /// How many were dropped for resembling it.
    pub dropped: u32,
    /// The start of the least similar of those.
    pub example: String,
    /// That one's similarity.
    pub similarity: f64,
}

/// The days and lengths of some kept posts.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spread {
    days: BTreeMap<i64, u64>,
    lengths: Vec<u64>,
}

const DAY: i64 = 86_400_000;

impl Spread {
    pub fn count(&mut self, time: Option<i64>, text: &[u8]) {
        time.into_iter().for_each(|time| *self.days.entry(time.div_euclid(DAY)).or_default() += 1);
        let words = 1 + memchr::memchr_iter(b' ', text).count();
        add_at(&mut self.lengths, words.min(MOST_WORDS), 1);
    }
}

impl Statistics {
    pub(super) fn add(&mut self, spread: Spread) {
        let date =
            |day| DateTime::from_timestamp_millis(day * DAY).unwrap_or_default().date_naive();
        add_by_name(&mut self.days, spread.days.into_iter().map(|(d, n)| (date(d).to_string(), n)));
        spread.lengths.into_iter().enumerate().for_each(|(at, n)| add_at(&mut self.lengths, at, n));
    }
}
