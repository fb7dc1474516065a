//! The counts behind the report.

use std::collections::BTreeMap;

use chrono::DateTime;
use serde::{Deserialize, Serialize};

use crate::filter::{Drops, language_tags};
use crate::read::{Malformed, Understood};

/// How many malformed records are listed by name. All are counted.
pub(super) const LISTED: usize = 10_000;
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

/// What a scan counted in some records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub read: u64,
    pub dropped: Drops,
    pub detected_language: u64,
    pub malformed: Vec<Malformed>,
    #[serde(default)]
    pub understood: Vec<Understood>,
    pub languages: BTreeMap<String, u64>,
    pub keywords: Vec<u64>,
}

impl Tally {
    pub fn count_language(&mut self, language: Option<&str>) {
        // Only what looks like a code: the column may hold anything, even a handle.
        let code = language.and_then(|field| language_tags(field).next()).map(|[_, code]| code);
        let is_code = |code: &str| {
            (1..=3).contains(&code.len()) && code.bytes().all(|b| b.is_ascii_alphabetic())
        };
        let code = code.map_or("none", |code| if is_code(code) { code } else { "other" });
        match self.languages.get_mut(code) {
            Some(count) => *count += 1,
            None => *self.languages.entry(code.to_ascii_lowercase()).or_default() += 1,
        }
    }

    pub fn list(&mut self, malformed: impl IntoIterator<Item = Malformed>) {
        self.malformed.extend(malformed.into_iter().take(LISTED - self.malformed.len()));
    }

    pub fn add(&mut self, other: Self) {
        self.read += other.read;
        self.dropped += other.dropped;
        self.detected_language += other.detected_language;
        self.list(other.malformed);
        Understood::gather(&mut self.understood, other.understood);
        add_by_name(&mut self.languages, other.languages);
        other
            .keywords
            .into_iter()
            .enumerate()
            .for_each(|(at, n)| add_at(&mut self.keywords, at, n));
    }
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

pub(super) fn add_at(counts: &mut Vec<u64>, index: usize, count: u64) {
    counts.resize(counts.len().max(index + 1), 0);
    counts[index] += count;
}

fn add_by_name(counts: &mut BTreeMap<String, u64>, more: impl IntoIterator<Item = (String, u64)>) {
    more.into_iter().for_each(|(name, count)| *counts.entry(name).or_default() += count);
}
