//! Finds the posts that a delete notice names, and takes their content off the disk.
//!
//! | Step | One task per | Reads | Writes |
//! |---|---|---|---|
//! | match | slice of ids | delete notices, spills | deleted posts, a section per part |
//! | erase | spill | deleted posts | the spill without their content |

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::slice_of;
use super::spill::{self, Layout, id_key};
use crate::error::Result;
use crate::job::{Job, Stage};
use crate::output::{SectionsFile, SectionsWriter, values};

/// The candidates of a run, and which of them are deleted.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Deletes {
    pub layout: Arc<Layout>,
    temp: PathBuf,
    /// It follows the memory, and changes no result.
    id_slices: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Step {
    Match,
    Erase,
}

/// One step as a stage.
#[derive(Serialize, Deserialize)]
pub(crate) struct Deleting(Deletes, Step);

impl Stage for Deleting {
    const NAME: &str = "delete";
    type Output = ();

    fn run(&self, tasks: Range<usize>, job: &Job) -> Result<Vec<()>> {
        let Self(deletes, step) = self;
        job.run(tasks, |task| {
            match step {
                Step::Match => deletes.match_slice(task, job)?,
                Step::Erase => deletes.erase(task, job)?,
            }
            job.advance(1)
        })
    }
}

impl Deletes {
    /// Runs both steps.
    pub fn run(layout: Layout, temp: PathBuf, job: &Job) -> Result<Self> {
        let notices = layout.delete_count;
        // Each slice of ids reads all spills, so there are no more than memory or threads call for.
        let id_slices = job.slices(8 * notices).max(job.threads().min((notices >> 20) as usize));
        let deletes = Self { layout: layout.into(), temp, id_slices };
        let spills = deletes.layout.spills.len();
        let steps = [("deleting", Step::Match, id_slices), ("erasing", Step::Erase, spills)];
        for (name, step, count) in steps.into_iter().filter(|_| id_slices > 0) {
            job.begin(name, "tasks", count as u64);
            job.dispatch(&Deleting(deletes.clone(), step), count, &deletes.temp)?;
        }
        Ok(deletes)
    }

    fn file(&self, slice: usize) -> PathBuf {
        self.temp.join(format!("Match/{slice}"))
    }

    fn match_slice(&self, slice: usize, job: &Job) -> Result<()> {
        let is_ours = |key: &u64| {
            slice_of((key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32, self.id_slices)
                == slice
        };
        let share = self.layout.delete_count.div_ceil(self.id_slices as u64);
        let _lease = job.budget.lease(8 * share);
        let (mut named, mut buffer) = (Vec::with_capacity(share as usize * 9 / 8), Vec::new());
        for (spill, sections) in &self.layout.deletes {
            let file = SectionsFile::open(spill)?;
            for &section in sections {
                job.check()?;
                named.extend(
                    values::<u64>(file.read(section as usize, &mut buffer)?).filter(is_ours),
                );
            }
        }
        named.sort_unstable();

        let mut out = SectionsWriter::create(&self.file(slice))?;
        for (number, part) in self.layout.parts.iter().enumerate() {
            job.check()?;
            let mut deleted: Vec<u32> = Vec::new();
            if number >= self.layout.first_part {
                part.for_each(|number, post| {
                    let keys =
                        [post.has_id.then(|| id_key(post.id)), post.original].into_iter().flatten();
                    let is_named =
                        keys.filter(is_ours).any(|key| named.binary_search(&key).is_ok());
                    deleted.extend(is_named.then_some(number));
                    Ok(())
                })?;
            }
            out.push(bytemuck::cast_slice(&deleted))?;
        }
        out.commit()
    }

    /// The deleted posts of a part, in order.
    pub fn of_part(&self, part: usize) -> Result<Vec<u32>> {
        let (mut posts, mut buffer) = (Vec::new(), Vec::new());
        for slice in 0..self.id_slices {
            posts.extend(values::<u32>(
                SectionsFile::open(&self.file(slice))?.read(part, &mut buffer)?,
            ));
        }
        posts.sort_unstable();
        posts.dedup();
        Ok(posts)
    }

    /// How many candidates are left of each of these runs, which lie end to end.
    pub fn survivors(&self, runs: &[Range<u32>]) -> Result<Vec<u64>> {
        let mut counts: Vec<u64> = runs.iter().map(|run| run.len() as u64).collect();
        for part in 0..self.layout.parts.len() {
            for post in self.of_part(part)? {
                counts[runs.partition_point(|run| run.end <= post)] -= 1;
            }
        }
        Ok(counts)
    }

    fn erase(&self, spill: usize, job: &Job) -> Result<()> {
        let (path, posts) = &self.layout.spills[spill];
        let mut loaded = (usize::MAX, Vec::new());
        let mut is_deleted = |post: u32| {
            job.check()?;
            if self.layout.parts.get(loaded.0).is_none_or(|part| !part.posts.contains(&post)) {
                let part = self.layout.part_of(post);
                loaded = (part, self.of_part(part)?);
            }
            Ok(loaded.1.binary_search(&post).is_ok())
        };
        if posts.clone().try_fold(false, |any, post| Ok(any || is_deleted(post)?))? {
            let mut numbers = posts.clone();
            spill::erase(path, || numbers.next().map_or(Ok(false), &mut is_deleted))?;
        }
        Ok(())
    }
}
