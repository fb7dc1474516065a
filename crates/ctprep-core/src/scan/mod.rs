//! Reads each input once, for `build-corpus` and for `label`.
//!
//! The task in `input` offers each post of one input to the command's [`Admission`], and writes
//! what that makes of it to a `spill`. A later run takes over the spills of the inputs that have
//! not changed (`inventory`). `deletes` then finds the spilled posts that a notice names.

mod deletes;
mod input;
mod inventory;
mod spill;
mod tally;

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) use deletes::{Deletes, Deleting};
pub(crate) use spill::{Candidate, Layout, PartSize};
pub(crate) use tally::{LISTED, Tally, add_at, add_by_name};

use crate::error::{Error, Result};
use crate::filter::Reason;
use crate::job::Job;
use crate::output::{Claim, Sections, Workspace, fingerprint};
use crate::read::{Input, Post, Reader};
use spill::Summary;

/// Why an input is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    Posts,
    /// No filter applies, and even a damaged row gives up its text.
    Evaluation,
}

/// What a command does with each post. Every thread of a scan has its own.
pub(crate) trait Admission {
    /// The [`Candidate::content`] and [`Candidate::details`] of the post, or why it is dropped.
    fn admit(&mut self, post: &Post, tally: &mut Tally) -> std::result::Result<[&[u8]; 2], Reason>;
}

/// One task for each input. Those of evaluation sets come first.
#[derive(Serialize, Deserialize)]
pub(crate) struct Scan {
    pub inputs: Vec<(Input, Role)>,
    pub strict: bool,
    pub skip_bad_files: bool,
    /// Whether row numbers stand as ids.
    pub keep_row_numbers: bool,
    pub work: Workspace,
}

/// How a task ended.
#[derive(Serialize, Deserialize)]
pub(crate) enum Outcome {
    Read,
    /// An earlier run had read it.
    Reused,
    /// It cannot be read, for this cause.
    Skipped(String),
}

/// An input that could not be read to its end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SkippedFile {
    /// The input.
    pub path: String,
    /// What is wrong with it.
    pub cause: String,
}

impl Scan {
    /// Where the spill of an input goes. That of a file of posts is kept for later runs.
    fn spill(&self, number: usize) -> PathBuf {
        let (input, role) = &self.inputs[number];
        let is_kept = *role == Role::Posts && input.bytes.is_some();
        if is_kept { &self.work.kept } else { &self.work.temp }.join(fingerprint(&(input, role)))
    }

    /// Runs these tasks on this machine.
    pub fn run<A: Admission>(
        &self,
        tasks: Range<usize>,
        job: &Job,
        open: impl Fn(&Input, Role) -> Result<Reader> + Sync,
        admission: impl Fn(Role) -> A + Sync,
    ) -> Result<Vec<Outcome>> {
        job.run(tasks, |number| {
            let ((input, role), spill) = (&self.inputs[number], self.spill(number));
            if Sections::is_intact(&spill, job)?
                && Summary::read(&spill)?
                    .row_numbers
                    .is_none_or(|kept| kept == self.keep_row_numbers)
            {
                return job.advance(input.bytes.unwrap_or(0)).map(|()| Outcome::Reused);
            }
            let scanned = open(input, *role)
                .and_then(|reader| self.read(number, reader, || admission(*role), &spill, job));
            match scanned {
                Err(error) if *role == Role::Evaluation => Err(about_evaluation(error)),
                Err(Error::Input(cause)) if self.skip_bad_files && !self.strict => {
                    Ok(Outcome::Skipped(cause))
                }
                Err(Error::Input(cause)) if self.inputs.len() > 1 && !self.strict => {
                    Err(Error::Input(format!(
                        "{cause}\nTo go on without this file, pass --skip-bad-files"
                    )))
                }
                result => result.map(|()| Outcome::Read),
            }
        })
    }
}

/// The error with the names that options have for evaluation sets.
pub(crate) fn about_evaluation(error: Error) -> Error {
    let rename = |cause: String| {
        let cause = cause.replace("--text-column", "--exclude-text-column");
        cause.replace("--encoding", "--exclude-encoding")
    };
    match error {
        Error::Input(cause) => Error::Input(rename(cause)),
        Error::Option(cause) => Error::Option(rename(cause)),
        other => other,
    }
}

/// Fails if the job's tasks run on other machines, and one of `inputs` is a pipe.
pub(crate) fn refuse_pipes<'a>(
    inputs: impl IntoIterator<Item = &'a Input>,
    job: &Job,
) -> Result<()> {
    match inputs.into_iter().find(|input| input.bytes.is_none() && job.has_executor()) {
        Some(pipe) => {
            Err(Error::input(&pipe.path, "other machines cannot read a pipe; save it as a file"))
        }
        None => Ok(()),
    }
}

/// Fails if the output in `folder`, which came from `before`, would lose posts if it were made
/// again from `now`.
pub(crate) fn require_grown(folder: &Claim, before: &[Input], now: &[Input]) -> Result<()> {
    let files: HashSet<&str> = now.iter().filter(|i| i.bytes.is_some()).map(|i| &*i.path).collect();
    let Some(lost) = before.iter().find(|input| !files.contains(&*input.path)) else {
        return Ok(());
    };
    let why = if lost.bytes.is_some() { "is not among these inputs" } else { "was a pipe" };
    Err(folder.occupied(&format!("made from {}, which {why}", lost.path)))
}

/// Which of that many equal slices a well-mixed key is in.
pub(crate) fn slice_of(key: u32, slices: usize) -> usize {
    ((u64::from(key) * slices as u64) >> 32) as usize
}
