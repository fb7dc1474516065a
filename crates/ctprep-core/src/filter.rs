//! The reasons for dropping a record, and the filters that look at one post at a time.

use std::fmt;
use std::ops::{AddAssign, Index, IndexMut};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, require};
use crate::read::Post;
use crate::read::dates::{self, DateOrder};
use crate::text::keywords::Keywords;

/// Why a record was dropped. The first reason that applies counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// It cannot be parsed or decoded.
    Malformed,
    /// It is a stream notice or some other message.
    NotAPost,
    /// It repeats another post by design.
    Retweet,
    /// It is in another language, by its language field or else by its words.
    Language,
    /// It is outside the window.
    Date,
    /// It has none of the keywords.
    Keyword,
    /// Only placeholders are left of it.
    Empty,
    /// Its author or the platform took it down.
    Deleted,
    /// It resembles a text of an evaluation set.
    Excluded,
    /// An earlier, kept post has the same words.
    Duplicate,
    /// An earlier, kept post has nearly the same word pairs.
    NearDuplicate,
}

impl Reason {
    /// Every reason, in the order in which they apply.
    pub const ALL: [Self; 11] = [
        Self::Malformed,
        Self::NotAPost,
        Self::Retweet,
        Self::Language,
        Self::Date,
        Self::Keyword,
        Self::Empty,
        Self::Deleted,
        Self::Excluded,
        Self::Duplicate,
        Self::NearDuplicate,
    ];

    /// The reason's name in a manifest.
    pub fn name(self) -> String {
        serde_json::to_string(&self).expect("plain data").replace('"', "")
    }
}

type ByReason = std::collections::BTreeMap<Reason, u64>;

/// A count for each reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "ByReason", into = "ByReason")]
pub struct Drops([u64; Reason::ALL.len()]);

impl Drops {
    /// The sum over all reasons.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

/// The reasons that took any record, each with its count.
impl fmt::Display for Drops {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let taken = Reason::ALL.into_iter().filter(|&reason| self[reason] > 0);
        let counts: Vec<String> = taken.map(|r| format!("{} {}", r.name(), self[r])).collect();
        out.write_str(&counts.join(", "))
    }
}

impl From<ByReason> for Drops {
    fn from(counts: ByReason) -> Self {
        Self(Reason::ALL.map(|reason| counts.get(&reason).copied().unwrap_or(0)))
    }
}

impl From<Drops> for ByReason {
    fn from(drops: Drops) -> Self {
        Reason::ALL.into_iter().zip(drops.0).collect()
    }
}

impl Index<Reason> for Drops {
    type Output = u64;

    fn index(&self, reason: Reason) -> &u64 {
        &self.0[reason as usize]
    }
}

impl IndexMut<Reason> for Drops {
    fn index_mut(&mut self, reason: Reason) -> &mut u64 {
        &mut self.0[reason as usize]
    }
}

impl AddAssign for Drops {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
    }
}

/// The filters on a post's language, date and keywords.
#[derive(Debug, Default)]
pub struct Filter {
    /// Language codes to keep, or `None` for any.
    pub languages: Option<Vec<String>>,
    /// The first millisecond to keep.
    pub since: Option<i64>,
    /// The first millisecond to drop.
    pub until: Option<i64>,
    /// Words of which a post must have one.
    pub keywords: Option<Keywords>,
}

impl Filter {
    /// Checks the options `--lang`, `--since`, `--until` and `--keywords`.
    pub(crate) fn new(
        lang: &[String],
        [since, until]: [&Option<String>; 2],
        date_order: Option<DateOrder>,
        keywords: Option<&[String]>,
    ) -> Result<Self> {
        let time = |option: &str, text: &Option<String>| {
            let wrong = || Error::Option(format!("{option} must be a date such as 2020-03-16"));
            let parse = |text: &String| dates::parse(text.trim(), date_order);
            text.as_ref().map(parse).transpose().map_err(|_| wrong())
        };
        let (since, until) = (time("--since", since)?, time("--until", until)?);
        require(since.zip(until).is_none_or(|(a, b)| a < b), "--since must be before --until")?;
        require(!lang.is_empty(), "--lang needs a language code, or `any`")?;
        let any_language = lang.iter().any(|code| code.eq_ignore_ascii_case("any"));
        let languages = (!any_language).then(|| lang.to_vec());
        Ok(Self { languages, since, until, keywords: keywords.map(Keywords::new).transpose()? })
    }

    /// The first of these filters that drops `post`. If none does, `hits` has its keywords.
    pub fn reject(&self, post: &Post, hits: &mut Vec<usize>) -> Option<Reason> {
        hits.clear();
        let outside = |bound: Option<i64>, beyond: fn(&i64, &i64) -> bool| {
            bound.is_some_and(|bound| post.time.is_none_or(|time| beyond(&time, &bound)))
        };
        if !self.accepts_language(post.language) {
            Some(Reason::Language)
        } else if outside(self.since, i64::lt) || outside(self.until, i64::ge) {
            Some(Reason::Date)
        } else if self.keywords.as_ref().is_some_and(|keywords| !keywords.occur_in(post.text, hits))
        {
            Some(Reason::Keyword)
        } else {
            None
        }
    }

    /// `en` also takes `en-GB`.
    fn accepts_language(&self, language: Option<&str>) -> bool {
        let (Some(codes), Some(language)) = (&self.languages, language) else { return true };
        let mut spellings = language_tags(language).flatten();
        spellings.any(|tag| codes.iter().any(|code| code.eq_ignore_ascii_case(tag)))
    }
}

/// Each tag in a language field such as `en-GB` or `['en', 'de']`, whole and without its region.
/// A handle keeps its `@`, so that it is not taken for a code.
pub(crate) fn language_tags(field: &str) -> impl Iterator<Item = [&str; 2]> {
    field.split(',').map(|tag| {
        let tag = tag.trim_matches(|c: char| !c.is_alphanumeric() && c != '@');
        [tag, tag.split(['-', '_']).next().unwrap_or(tag)]
    })
}
