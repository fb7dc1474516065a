//! The options of `label`. By default no post is dropped.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::filter::Filter;
use crate::read::{self, Input, Purpose, Reader};

/// Everything that decides the bytes of a table of labels, besides its inputs and the student.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Columns of the input to copy.
    pub keep_column: Vec<String>,
    /// The languages to keep, or `any`.
    pub lang: Vec<String>,
    /// The first time to keep.
    pub since: Option<String>,
    /// The first time to drop.
    pub until: Option<String>,
    /// Words of which a post must have one, if there are any.
    pub keywords: Vec<String>,
    /// Drop retweets.
    pub no_retweets: bool,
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
            keep_column: Vec::new(),
            lang: vec!["any".into()],
            since: None,
            until: None,
            keywords: Vec::new(),
            no_retweets: false,
            strict: false,
            skip_bad_files: false,
            read: read::Options::default(),
        }
    }
}

impl Options {
    pub(super) fn filter(&self) -> Result<Filter> {
        self.read.encoding()?;
        let keywords = Some(&self.keywords[..]).filter(|words| !words.is_empty());
        Filter::new(&self.lang, [&self.since, &self.until], self.read.date_order, keywords)
    }

    pub(super) fn open(&self, input: &Input) -> Result<Reader> {
        let (keep_retweets, kept) = (!self.no_retweets, self.keep_column.clone());
        let purpose = Purpose::Labelling { keep_retweets, kept };
        Ok(Reader::open(input.path.as_ref(), &self.read, purpose)?
            .beside_exports(input.beside_exports))
    }
}
