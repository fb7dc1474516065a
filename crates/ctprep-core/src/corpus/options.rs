//! The options of `build-corpus`. The defaults are the paper's.

use serde::{Deserialize, Serialize};

use crate::dedup::Banding;
use crate::error::{Result, require};
use crate::filter::Filter;
use crate::read;
use crate::scan::about_evaluation;
use crate::text::language::{self, Detector};
use crate::text::normalize;

/// Everything that decides the bytes of a corpus, besides its inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The languages to keep, or `any`.
    pub lang: Vec<String>,
    /// The first time to keep.
    pub since: Option<String>,
    /// The first time to drop.
    pub until: Option<String>,
    /// Words of which a post must have one.
    pub keywords: Vec<String>,
    /// Keep posts whatever their words.
    pub no_keywords: bool,
    /// Keep retweets, with the original's full text.
    pub keep_retweets: bool,
    /// Evaluation sets whose texts must not be in the corpus.
    pub exclude: Vec<String>,
    /// Where the text is in those.
    pub exclude_text_column: Option<String>,
    /// The encoding of those, if it is not UTF-8.
    pub exclude_encoding: Option<String>,
    /// The least similarity of a near-duplicate.
    pub near_threshold: f64,
    /// How posts are rewritten.
    pub style: normalize::Style,
    /// Keep upper case.
    pub cased: bool,
    /// The share of posts for `dev/`.
    pub dev_fraction: f64,
    /// Stop at the first malformed record.
    pub strict: bool,
    /// Leave out a file that is corrupt or of no known shape, instead of stopping.
    pub skip_bad_files: bool,
    /// How to read the inputs.
    #[serde(flatten)]
    pub read: read::Options,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            lang: vec!["en".into()],
            since: None,
            until: None,
            keywords: ["wuhan", "ncov", "coronavirus", "covid", "sars-cov-2"]
                .map(Into::into)
                .into(),
            no_keywords: false,
            keep_retweets: false,
            exclude: Vec::new(),
            exclude_text_column: None,
            exclude_encoding: None,
            near_threshold: 0.7,
            style: normalize::Style::default(),
            cased: false,
            dev_fraction: 0.01,
            strict: false,
            skip_bad_files: false,
            read: read::Options::default(),
        }
    }
}

/// The options, checked and ready to apply.
pub(super) struct Rules {
    pub filter: Filter,
    /// For posts that have no language field.
    pub detector: Option<Detector>,
    pub banding: Banding,
    pub normalizer: normalize::Options,
}

impl Options {
    /// How to read the evaluation sets, which seldom come from the same tool as the posts.
    pub(super) fn for_evaluation(&self) -> read::Options {
        read::Options {
            text_column: self.exclude_text_column.clone(),
            encoding: self.exclude_encoding.clone(),
            ..read::Options::default()
        }
    }

    pub(super) fn rules(&self) -> Result<Rules> {
        require(
            (0.0..1.0).contains(&self.dev_fraction),
            "--dev-fraction must be from 0 to below 1",
        )?;
        let has_own_keywords = self.keywords != Self::default().keywords;
        require(!(self.no_keywords && has_own_keywords), "--keywords and --no-keywords conflict")?;
        self.read.encoding()?;
        self.for_evaluation().encoding().map_err(about_evaluation)?;
        let keywords = (!self.no_keywords).then_some(&self.keywords[..]);
        let filter =
            Filter::new(&self.lang, [&self.since, &self.until], self.read.date_order, keywords)?;
        let normalizer = normalize::Options::new(self.style, self.cased);
        let detector = filter.languages.as_deref().and_then(Detector::new);
        let banding = Banding::new(self.near_threshold)?;
        Ok(Rules { filter, detector, banding, normalizer })
    }
}

impl Rules {
    /// The wanted languages for whose sake no language is detected.
    pub fn undetectable(&self) -> Vec<String> {
        let codes = self.filter.languages.iter().flatten();
        codes.filter(|code| !language::is_known(code)).cloned().collect()
    }
}
