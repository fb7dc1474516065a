//! The task that copies the chosen posts of some corpus files into one part.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::score::{Cut, Quota, Score, Scoring};
use super::tables::Row;
use crate::corpus::PART;
use crate::corpus::statistics::Spread;
use crate::corpus::write::Splits;
use crate::error::Result;
use crate::job::{Job, Stage};
use crate::output::FileEntry;

/// The files of a part in `train/` and `dev/`, and what they hold.
type Copied = ([FileEntry; 2], Spread);

/// The stage with one task for each part of the selection.
#[derive(Serialize, Deserialize)]
pub(crate) struct Copying {
    scoring: Scoring,
    least: Score,
    /// The files of each part.
    pub(super) parts: Vec<Vec<(usize, Quota)>>,
    dev_fraction: f64,
    staged: PathBuf,
}

impl Stage for Copying {
    const NAME: &str = "copy";
    type Output = Copied;

    fn run(&self, tasks: Range<usize>, job: &Job) -> Result<Vec<Copied>> {
        job.run(tasks, |part| {
            let mut splits = Splits::create(&self.staged, part, self.dev_fraction)?;
            for &(file, Quota { posts, mut ties }) in &self.parts[part] {
                let mut scores = self.scoring.scores(file)?.into_iter();
                self.scoring.source.for_each(file, u64::MAX, job, |id, time, text| {
                    let score = scores.next().unwrap_or_default();
                    let is_tie = score == self.least && ties > 0;
                    ties -= u64::from(is_tie);
                    if is_tie || score > self.least { splits.push(id, time, text) } else { Ok(()) }
                })?;
                job.advance(posts)?;
            }
            splits.commit()
        })
    }
}

impl Copying {
    pub(super) fn new(scoring: Scoring, cut: Cut, dev_fraction: f64, staged: PathBuf) -> Self {
        let (mut parts, mut posts) = (Vec::new(), PART.posts as u64);
        for (file, quota) in cut.quotas.into_iter().enumerate().filter(|(_, q)| q.posts > 0) {
            if posts >= PART.posts as u64 {
                parts.push(Vec::new());
                posts = 0;
            }
            parts.last_mut().expect("just added").push((file, quota));
            posts += quota.posts;
        }
        Self { scoring, least: cut.least, parts, dev_fraction, staged }
    }

    /// Writes the table's own texts as further parts.
    pub(super) fn write_table(&self, rows: &[Row]) -> Result<Vec<Copied>> {
        let write = |(rows, part): (&[Row], usize)| {
            let mut splits = Splits::create(&self.staged, part, self.dev_fraction)?;
            rows.iter().try_for_each(|row| splits.push(&row.id, None, &row.text))?;
            splits.commit()
        };
        rows.chunks(PART.posts).zip(self.parts.len()..).map(write).collect()
    }
}
