//! Which posts get a row, delete notices apart.

use crate::error::Result;
use crate::filter::{Filter, Reason};
use crate::read::Post;
use crate::scan::Tally;
use crate::text::language::Detector;
use crate::text::normalize::Normalizer;

use super::Options;

/// The filters, checked and ready to apply.
pub(super) struct Gate {
    filter: Filter,
    /// For posts that have no language field.
    detector: Option<Detector>,
}

/// One thread's buffers for a [`Gate`].
#[derive(Default)]
pub(super) struct Buffers {
    hits: Vec<usize>,
    normalizer: Normalizer,
}

impl Gate {
    pub fn new(options: &Options) -> Result<Self> {
        let filter = options.filter()?;
        Ok(Self { detector: filter.languages.as_deref().and_then(Detector::new), filter })
    }

    pub fn reject(&self, post: &Post, own: &mut Buffers, tally: &mut Tally) -> Option<Reason> {
        self.filter.reject(post, &mut own.hits).or_else(|| {
            let detector = self.detector.as_ref().filter(|_| post.language.is_none())?;
            let is_foreign = detector.is_foreign(own.normalizer.normalize(post.text));
            tally.detected_language += u64::from(is_foreign);
            is_foreign.then_some(Reason::Language)
        })
    }
}
