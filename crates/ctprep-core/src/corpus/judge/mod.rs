//! The tasks that find excluded and duplicate posts among the spilled ones.
//!
//! | Step | One task per | Reads | Writes |
//! |---|---|---|---|
//! | sign | part | spills | each post's sketch and band keys |
//! | link | slice of a band's keys | those keys | pairs that may be similar |
//! | route | part | spills, groups | the linked posts, a section per batch |
//! | resolve | batch of groups | its section of each | verdicts, a section per part |
//!
//! The number of slices follows the memory, and changes no verdict.

mod linking;
mod resolve;

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::statistics::{Group, LISTED_GROUPS};
use crate::dedup::{Banding, LINK_BYTES};
use crate::error::Result;
use crate::filter::Reason;
use crate::job::{Job, Stage};
use crate::output::{SectionsFile, decode_all};
use crate::scan::{Candidate, Deletes, Layout};

/// Why a post that passed the scan is dropped.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Verdict {
    pub post: u32,
    pub reason: Reason,
    pub kept_id: String,
    pub similarity: f64,
}

/// What all steps know.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Judge {
    deletes: Deletes,
    temp: PathBuf,
    banding: Banding,
    key_slices: usize,
    /// Known once the groups are.
    batches: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Step {
    Sign,
    Link,
    Route,
    Resolve,
}

/// One step as a stage. Only `resolve` has output.
#[derive(Serialize, Deserialize)]
pub(crate) struct Judging(Judge, Step);

impl Stage for Judging {
    const NAME: &str = "judge";
    type Output = Vec<Group>;

    fn run(&self, tasks: Range<usize>, job: &Job) -> Result<Vec<Self::Output>> {
        let Self(judge, step) = self;
        job.run(tasks, |task| {
            let mut groups = Vec::new();
            match step {
                Step::Sign => judge.sign(task, job)?,
                Step::Link => judge.link(task, job)?,
                Step::Route => judge.route(task)?,
                Step::Resolve => groups = judge.resolve(task, job)?,
            }
            job.advance(1).map(|()| groups)
        })
    }
}

impl Judge {
    /// Runs every step. Also gives the largest groups of duplicates.
    pub fn run(
        deletes: Deletes,
        banding: Banding,
        temp: PathBuf,
        job: &Job,
    ) -> Result<(Self, Vec<Group>)> {
        let parts = deletes.layout.parts.len();
        let key_slices = job.slices(LINK_BYTES * u64::from(deletes.layout.posts()));
        let mut judge = Self { deletes, temp, banding, key_slices, batches: 0 };
        judge.step("hashing", Step::Sign, parts, job)?;
        judge.step("linking", Step::Link, banding.bands() * key_slices, job)?;
        judge.batches = judge.group(job)?;
        judge.step("grouping", Step::Route, if judge.batches > 0 { parts } else { 0 }, job)?;
        let mut groups = judge.step("comparing", Step::Resolve, judge.batches, job)?.concat();
        groups.sort_by_key(|group| std::cmp::Reverse(group.dropped));
        groups.truncate(LISTED_GROUPS);
        Ok((judge, groups))
    }

    pub fn layout(&self) -> &Layout {
        &self.deletes.layout
    }

    fn step(
        &self,
        name: &'static str,
        step: Step,
        count: usize,
        job: &Job,
    ) -> Result<Vec<Vec<Group>>> {
        job.begin(name, "tasks", count as u64);
        job.dispatch(&Judging(self.clone(), step), count, &self.temp)
    }

    /// The file that a task of this step writes.
    fn file(&self, step: Step, task: usize) -> PathBuf {
        self.temp.join(format!("{step:?}/{task}"))
    }

    /// Calls `visit` with one section of the file of each of a step's `tasks`.
    fn gather(
        &self,
        (step, tasks): (Step, usize),
        section: usize,
        mut visit: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = Vec::new();
        (0..tasks).try_for_each(|task| {
            visit(task, SectionsFile::open(&self.file(step, task))?.read(section, &mut buffer)?)
        })
    }

    /// Calls `visit` with each post of a part and, if it is dropped, why.
    pub fn for_each(
        &self,
        part: usize,
        mut visit: impl FnMut(Candidate, Option<Verdict>) -> Result<()>,
    ) -> Result<()> {
        let deleted = |post| Verdict {
            post,
            reason: Reason::Deleted,
            kept_id: String::new(),
            similarity: 0.0,
        };
        let mut found: Vec<Verdict> =
            self.deletes.of_part(part)?.into_iter().map(deleted).collect();
        self.gather((Step::Resolve, self.batches), part, |_, section| {
            decode_all(section).try_for_each(|verdict| verdict.map(|verdict| found.push(verdict)))
        })?;
        found.sort_unstable_by_key(|verdict| verdict.post);
        let mut found = found.into_iter().peekable();
        self.layout().parts[part].for_each(|post, candidate| {
            visit(candidate, found.next_if(|verdict| verdict.post == post))
        })
    }
}
