//! The task that reads one input for a corpus: it filters, normalises and spills.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::options::{Options, Rules};
use crate::dedup::Words;
use crate::error::Result;
use crate::filter::Reason;
use crate::job::{Job, Stage};
use crate::output::values;
use crate::read::{Input, Post, Purpose, Reader, is_stand_in};
use crate::scan::{Admission, Candidate, Outcome, Role, Scan, Tally, add_at};
use crate::text::normalize::Normalizer;

/// The stage with one task for each input.
#[derive(Serialize, Deserialize)]
pub(crate) struct Cleaning {
    pub(super) scan: Scan,
    pub(super) options: Options,
}

impl Stage for Cleaning {
    const NAME: &str = "clean";
    type Output = Outcome;

    fn run(&self, tasks: Range<usize>, job: &Job) -> Result<Vec<Outcome>> {
        let (options, rules) = (&self.options, &self.options.rules()?);
        let open = |input: &Input, role| {
            let path = input.path.as_ref();
            let reader = match role {
                Role::Posts => {
                    let purpose = Purpose::Corpus { keep_retweets: options.keep_retweets };
                    Reader::open(path, &options.read, purpose)
                }
                Role::Evaluation => Reader::open(path, &options.for_evaluation(), Purpose::Text),
            }?;
            // Notes that are taken for an evaluation set do no harm, but the reverse would.
            let is_beside = input.beside_exports && role == Role::Posts;
            Ok(reader.beside_exports(is_beside).within(&job.budget))
        };
        let cleaner = |role| Cleaner {
            rules,
            role,
            normalizer: Normalizer::new(rules.normalizer),
            hits: Vec::new(),
        };
        self.scan.run(tasks, job, open, cleaner)
    }
}

struct Cleaner<'a> {
    rules: &'a Rules,
    role: Role,
    normalizer: Normalizer,
    hits: Vec<usize>,
}

impl Admission for Cleaner<'_> {
    fn admit(&mut self, post: &Post, tally: &mut Tally) -> std::result::Result<[&[u8]; 2], Reason> {
        if self.role == Role::Posts {
            tally.count_language(post.language);
            self.rules.filter.reject(post, &mut self.hits).map_or(Ok(()), Err)?;
            self.hits.iter().for_each(|&keyword| add_at(&mut tally.keywords, keyword, 1));
        }
        let normalized = self.normalizer.normalize(post.text);
        if normalized.is_blank() {
            return Err(Reason::Empty);
        }
        if is_stand_in(post.text) {
            return Err(Reason::Deleted);
        }
        // Detecting is slow, so it comes after the filters that take most posts.
        if let (Role::Posts, None, Some(detector)) =
            (self.role, post.language, &self.rules.detector)
            && detector.is_foreign(normalized)
        {
            tally.detected_language += 1;
            return Err(Reason::Language);
        }
        Ok([normalized.text().as_bytes(), bytemuck::cast_slice(normalized.marks())])
    }
}

/// A candidate that a [`Cleaner`] admitted.
pub(super) trait Cleaned<'a> {
    fn text(&self) -> &'a str;
    fn words<'w>(&self, words: &'w mut Words) -> &'w [u64];
}

impl<'a> Cleaned<'a> for Candidate<'a> {
    fn text(&self) -> &'a str {
        simdutf8::basic::from_utf8(self.content).expect("a scan wrote it")
    }

    fn words<'w>(&self, words: &'w mut Words) -> &'w [u64] {
        words.of(self.text(), values(self.details))
    }
}
