//! Finds the posts that a delete notice names, and takes their text off the disk.

use super::{Judge, Step, slice_of};
use crate::corpus::spill::{self, id_key};
use crate::error::Result;
use crate::job::Job;
use crate::output::{SectionsFile, SectionsWriter, values};

impl Judge {
    pub(super) fn match_deletes(&self, slice: usize, job: &Job) -> Result<()> {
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

        let mut out = SectionsWriter::create(&self.file(Step::Match, slice))?;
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
    pub(super) fn deleted(&self, part: usize) -> Result<Vec<u32>> {
        let mut posts = Vec::new();
        self.gather((Step::Match, self.id_slices), part, |_, section| {
            posts.extend(values::<u32>(section));
            Ok(())
        })?;
        posts.sort_unstable();
        posts.dedup();
        Ok(posts)
    }

    pub(super) fn erase(&self, spill: usize, job: &Job) -> Result<()> {
        let (path, posts) = &self.layout.spills[spill];
        let mut loaded = (usize::MAX, Vec::new());
        let mut is_deleted = |post: u32| {
            job.check()?;
            if self.layout.parts.get(loaded.0).is_none_or(|part| !part.posts.contains(&post)) {
                let part = self.layout.part_of(post);
                loaded = (part, self.deleted(part)?);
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
