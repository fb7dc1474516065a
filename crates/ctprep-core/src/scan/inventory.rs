//! Has every input scanned, taking over the spills of earlier runs, and adds up what they hold.

use std::collections::HashSet;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::spill::{Layout, PartSize, Summary};
use super::tally::Tally;
use super::{Outcome, Role, Scan, SkippedFile};
use crate::error::{Error, InFile, Result};
use crate::job::{Job, Stage};
use crate::output::{PendingFile, Workspace, files, remove};

/// Names the spills whose delete notices may have erased posts of others.
const NOTICES: &str = "notices.json";

/// What the scans saw, and where they put it.
#[derive(Default)]
pub(crate) struct Inventory {
    pub layout: Layout,
    /// The numbers of the candidates of each input.
    pub posts: Vec<Range<u32>>,
    pub tally: Tally,
    pub of_evaluation: Tally,
    pub skipped_files: Vec<SkippedFile>,
    /// Inputs whose scan was taken over from an earlier run.
    pub reused: u64,
}

impl Scan {
    /// `stage` runs the tasks of this scan.
    pub fn take(
        &self,
        stage: &impl Stage<Output = Outcome>,
        size: PartSize,
        job: &Job,
    ) -> Result<Inventory> {
        let work = &self.work;
        let spills: Vec<PathBuf> =
            (0..self.inputs.len()).map(|number| self.spill(number)).collect();
        forget_stale(&spills, work)?;
        let bytes: Option<u64> = self.inputs.iter().map(|(input, _)| input.bytes).sum();
        job.begin("reading", "B", bytes.unwrap_or(0));
        let outcomes = job.dispatch(stage, spills.len(), &work.temp)?;

        let mut found = Inventory::default();
        let sets = self.inputs.iter().filter(|(_, role)| *role == Role::Evaluation).count();
        for (number, outcome) in outcomes.into_iter().enumerate() {
            job.check()?;
            let ((input, role), before) = (&self.inputs[number], found.layout.posts());
            if number == sets {
                found.layout.start_posts();
            }
            if let Outcome::Skipped(cause) = outcome {
                found.skipped_files.push(SkippedFile { path: input.path.clone(), cause });
                found.posts.push(before..before);
                continue;
            }
            found.reused += u64::from(matches!(outcome, Outcome::Reused));
            let summary = Summary::read(&spills[number])?;
            found.layout.add(&spills[number], &summary.sections, size)?;
            found.posts.push(before..found.layout.posts());
            match role {
                Role::Posts => found.tally.add(summary.tally),
                Role::Evaluation => {
                    // The labels or the log beside an evaluation set have no text to give.
                    let is_passed_over = summary.tally.understood.iter().any(|k| k.text.is_empty());
                    let is_last = number + 1 == sets;
                    if found.layout.posts() == before && (!is_passed_over || is_last && before == 0)
                    {
                        return Err(Error::input(&input.path, "--exclude found no text in it"));
                    }
                    found.of_evaluation.add(summary.tally);
                }
            }
        }

        let notices: Vec<String> =
            found.layout.deletes.iter().map(|(spill, _)| name(spill)).collect();
        if !notices.is_empty() {
            PendingFile::put(
                &work.kept,
                NOTICES,
                &serde_json::to_vec(&notices).writing(&work.kept)?,
                0,
            )?;
        }
        Ok(found)
    }
}

fn name(spill: &Path) -> String {
    spill.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Deletes the spills of inputs that have gone or changed. If those held delete notices, the posts
/// that they erased must be read again too.
fn forget_stale(spills: &[PathBuf], work: &Workspace) -> Result<()> {
    let current: HashSet<String> =
        spills.iter().filter(|spill| spill.starts_with(&work.kept)).map(|s| name(s)).collect();
    let list = work.kept.join(NOTICES);
    let notices = serde_json::from_slice::<Vec<String>>(&fs::read(&list).unwrap_or("[]".into()));
    let all_stand = notices.is_ok_and(|names| names.iter().all(|name| current.contains(name)));
    for spill in files(&work.kept).filter(|file| *file != list) {
        let is_whole = || Summary::read(&spill).is_ok_and(|summary| !summary.erased);
        if !(current.contains(&name(&spill)) && (all_stand || is_whole())) {
            remove(&spill)?;
        }
    }
    if all_stand { Ok(()) } else { remove(&list) }
}
