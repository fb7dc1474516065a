//! Has every input scanned, taking over the spills of earlier runs, and adds up what they hold.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::scan::{Outcome, Role, Scan};
use super::spill::{Layout, Summary};
use super::statistics::Tally;
use super::{Corpus, SkippedFile};
use crate::error::{Error, InFile, Result};
use crate::job::Job;
use crate::output::{PendingFile, Workspace, files, remove};

/// Names the spills whose delete notices may have erased posts of others.
const NOTICES: &str = "notices.json";

/// Notes in `corpus` what the scans saw.
pub(super) fn take(corpus: &mut Corpus, work: &Workspace, job: &Job) -> Result<Layout> {
    let evaluation = corpus.excluded_inputs.iter().map(|input| (input.clone(), Role::Evaluation));
    let inputs = evaluation.chain(corpus.inputs.iter().map(|input| (input.clone(), Role::Corpus)));
    let scan =
        Scan { inputs: inputs.collect(), options: corpus.options.clone(), work: work.clone() };
    let spills: Vec<PathBuf> = (0..scan.inputs.len()).map(|number| scan.spill(number)).collect();
    forget_stale(&spills, work)?;
    let bytes: Option<u64> = scan.inputs.iter().map(|(input, _)| input.bytes).sum();
    job.begin("reading", "B", bytes.unwrap_or(0));
    let outcomes = job.dispatch(&scan, spills.len(), &work.temp)?;

    let (mut layout, mut tally, mut of_evaluation) =
        (Layout::default(), Tally::default(), Tally::default());
    for (number, outcome) in outcomes.into_iter().enumerate() {
        job.check()?;
        let (input, role) = &scan.inputs[number];
        if number == corpus.excluded_inputs.len() {
            layout.start_corpus();
        }
        if let Outcome::Skipped(cause) = outcome {
            corpus.skipped_files.push(SkippedFile { path: input.path.clone(), cause });
            continue;
        }
        corpus.counts.tasks_reused += u64::from(matches!(outcome, Outcome::Reused));
        let (summary, before) = (Summary::read(&spills[number])?, layout.posts());
        layout.add(&spills[number], &summary.sections)?;
        match role {
            Role::Corpus => tally.add(summary.tally),
            Role::Evaluation => {
                // The labels or the log beside an evaluation set have no text to give.
                let is_passed_over = summary.tally.understood.iter().any(|k| k.text.is_empty());
                let is_last = number + 1 == corpus.excluded_inputs.len();
                if layout.posts() == before && (!is_passed_over || is_last && before == 0) {
                    return Err(Error::input(&input.path, "--exclude found no text in it"));
                }
                of_evaluation.add(summary.tally);
            }
        }
    }
    tally.list(of_evaluation.malformed);
    (corpus.counts.read, corpus.counts.dropped) = (tally.read, tally.dropped);
    (corpus.statistics.languages, corpus.statistics.keywords) = (tally.languages, tally.keywords);
    corpus.counts.detected_language = tally.detected_language;
    corpus.malformed = tally.malformed;
    (corpus.understood, corpus.excluded_understood) = (tally.understood, of_evaluation.understood);

    let notices: Vec<String> = layout.deletes.iter().map(|(spill, _)| name(spill)).collect();
    if !notices.is_empty() {
        PendingFile::put(
            &work.kept,
            NOTICES,
            &serde_json::to_vec(&notices).writing(&work.kept)?,
            0,
        )?;
    }
    Ok(layout)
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
