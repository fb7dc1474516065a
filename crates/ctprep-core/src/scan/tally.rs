//! What a scan counts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::filter::{Drops, language_tags};
use crate::read::{Malformed, Understood};

/// How many malformed records are listed by name. All are counted.
pub(crate) const LISTED: usize = 10_000;

/// What a scan counted in some records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub read: u64,
    pub dropped: Drops,
    pub detected_language: u64,
    pub cut_retweets: u64,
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
        self.cut_retweets += other.cut_retweets;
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

pub(crate) fn add_at(counts: &mut Vec<u64>, index: usize, count: u64) {
    counts.resize(counts.len().max(index + 1), 0);
    counts[index] += count;
}

pub(crate) fn add_by_name(
    counts: &mut BTreeMap<String, u64>,
    more: impl IntoIterator<Item = (String, u64)>,
) {
    more.into_iter().for_each(|(name, count)| *counts.entry(name).or_default() += count);
}
