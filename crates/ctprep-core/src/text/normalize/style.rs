//! The normaliser's options.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The way in which a family of models had its posts written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    /// `twitteruser`, `twitterurl`, named emoji and ASCII punctuation.
    #[default]
    CtBert,
    /// `@user` and `http`, and all else as it is.
    Cardiff,
    /// `@USER`, `HTTPURL`, named emoji and NLTK's tweet tokens.
    Bertweet,
}

impl Style {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for Style {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

/// The normaliser's options, which travel with a corpus and its models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    /// Keep upper case.
    pub cased: bool,
    /// Left out if it is the default, so that such options equal those saved before styles existed.
    #[serde(default, skip_serializing_if = "Style::is_default")]
    pub style: Style,
}

impl Options {
    /// Only CT-BERT's style can be lower case.
    pub fn new(style: Style, cased: bool) -> Self {
        Self { cased: cased || style != Style::CtBert, style }
    }
}
