//! Tells columns by their values.

use std::collections::HashSet;

use crate::read::dates::{self, DateError};
use crate::read::record::is_missing;

/// A column with more values than this is no rival to one whose name suggests the label.
const MOST_CLASSES: usize = 20;

/// What the values of one column look like.
pub(in crate::read) struct Profile<'a> {
    pub values: Vec<&'a str>,
    pub distinct: HashSet<&'a str>,
    pub words: f64,
}

impl<'a> Profile<'a> {
    pub fn all(rows: &'a [Vec<String>], width: usize) -> Vec<Self> {
        // Row by row, so that a wide header over many short rows stays cheap.
        let mut columns = vec![Vec::new(); width];
        for (column, cell) in rows.iter().flat_map(|row| row.iter().take(width).enumerate()) {
            columns[column].extend(Some(cell.trim()).filter(|cell| !is_missing(cell)));
        }
        let profile = |values: Vec<&'a str>| {
            // Scripts without spaces have about a word in three characters.
            let words = |value: &&str| {
                value
                    .split_whitespace()
                    .count()
                    .max(value.chars().filter(|c| c.len_utf8() == 3).count() / 3)
            };
            let words = values.iter().map(words).sum::<usize>() as f64 / values.len().max(1) as f64;
            Self { distinct: values.iter().copied().collect(), values, words }
        };
        columns.into_iter().map(profile).collect()
    }

    pub fn mostly(&self, holds: impl Fn(&str) -> bool) -> bool {
        10 * self.values.iter().filter(|value| holds(value)).count() > 9 * self.values.len()
    }

    pub fn is_times(&self) -> bool {
        self.mostly(is_time)
    }

    /// Whether it has seconds or milliseconds since 1970, of the years 2004 to 2033. Few ids fall
    /// into these ranges, but those of tweets are like nanoseconds.
    pub fn is_epochs(&self) -> bool {
        self.mostly(|value| matches!(value.parse::<f64>(), Ok(1.1e9..2e9 | 1.1e12..2e12)))
    }

    pub fn is_ids(&self) -> bool {
        self.mostly(is_number) && 10 * self.distinct.len() > 7 * self.values.len()
    }

    pub fn is_labels(&self) -> bool {
        self.distinct.len() > 1
            && 3 * self.distinct.len() <= 2 * self.values.len()
            && self.words < 4.0
            && !self.is_times()
    }

    /// Whether it has as few values as a set has classes.
    pub fn is_classes(&self) -> bool {
        (2..=MOST_CLASSES.min(self.values.len().saturating_sub(1))).contains(&self.distinct.len())
            && self.words < 4.0
            && !self.is_times()
    }

    /// Whether `cell` could be one more value of this column.
    pub fn admits(&self, cell: &str) -> bool {
        match self {
            _ if self.mostly(is_number) => is_number(cell),
            _ if self.is_times() => is_time(cell),
            _ if self.is_labels() => self.distinct.contains(cell),
            _ => true,
        }
    }
}

pub(in crate::read) fn is_number(value: &str) -> bool {
    value.parse::<f64>().is_ok()
}

pub(in crate::read) fn is_time(value: &str) -> bool {
    !is_number(value) && dates::parse(value, None) != Err(DateError::Unknown)
}

/// The only column that `fits`.
pub(super) fn only(
    profiles: &[Profile],
    taken: &[Option<usize>],
    fits: impl Fn(&Profile) -> bool,
) -> Option<usize> {
    let mut fitting =
        (0..profiles.len()).filter(|&c| !taken.contains(&Some(c)) && fits(&profiles[c]));
    fitting.next().filter(|_| fitting.next().is_none())
}

/// The column with far more words than any other.
pub(super) fn wordiest(profiles: &[Profile]) -> Option<usize> {
    let words = |profile: &Profile| if profile.is_times() { 0.0 } else { profile.words };
    let most = profiles.iter().map(words).fold(0.0, f64::max);
    only(profiles, &[], |profile| 2.0 * words(profile) > most)
}
