//! Sorts the posts that may affect each other into batches.

use super::{Judge, Step};
use crate::corpus::clean::Cleaned;
use crate::dedup::{self, Banding, Groups, LINK_BYTES, Signatures, Sketch, Words};
use crate::error::Result;
use crate::job::{Arena, Job};
use crate::output::{Sections, SectionsFile, SectionsWriter, encode, values};
use crate::scan::slice_of;

/// About how many posts a resolver holds, unless one group is larger.
const BATCH_POSTS: u32 = 1 << 15;
const LINKS_PER_SECTION: usize = 1 << 16;
/// In the file of `sign`; the bands follow.
const SKETCHES: usize = 0;

impl Judge {
    /// A deleted post is left out here, so that no other is dropped for resembling it.
    pub(super) fn sign(&self, number: usize, job: &Job) -> Result<()> {
        let (part, deleted) = (&self.layout().parts[number], self.deletes.of_part(number)?);
        let _lease = job.budget.lease((4 * self.banding.bands() * part.posts.len()) as u64);
        let (mut all, mut words) =
            (Signatures::new(self.banding, part.posts.len()), Words::default());
        part.for_each(|number, post| {
            all.push(deleted.binary_search(&number).is_err().then(|| post.words(&mut words)));
            Ok(())
        })?;
        let keys = all.bands.iter().map(|band| bytemuck::cast_slice(band));
        let sections = std::iter::once(bytemuck::cast_slice(&all.sketches)).chain(keys);
        SectionsWriter::put(&self.file(Step::Sign, number), sections)
    }

    pub(super) fn link(&self, task: usize, job: &Job) -> Result<()> {
        let (band, slice, parts) =
            (task / self.key_slices, task % self.key_slices, &self.layout().parts);
        let share = self.layout().posts() as usize / self.key_slices;
        let _lease = job.budget.lease(LINK_BYTES * share as u64);
        let mut entries = Vec::with_capacity(share + share / 8);
        self.gather((Step::Sign, parts.len()), SKETCHES + 1 + band, |part, keys| {
            let is_ours = |key| key != Banding::ABSENT && slice_of(key, self.key_slices) == slice;
            let ours = values(keys).zip(parts[part].posts.clone()).filter(|&(key, _)| is_ours(key));
            entries.extend(ours.map(|(key, post)| dedup::keyed(key, post)));
            job.check()
        })?;

        let sketches = |posts: &[u32]| {
            let mut found = Vec::with_capacity(posts.len());
            while let Some(&next) = posts.get(found.len()) {
                let part = self.layout().part_of(next);
                let file = Sections::open(&self.file(Step::Sign, part))?;
                let (all, range) = (file.get(SKETCHES), &parts[part].posts);
                let inside = posts[found.len()..].iter().take_while(|post| range.contains(post));
                let start = |post: &u32| (post - range.start) as usize * size_of::<Sketch>();
                found
                    .extend(inside.filter_map(|post| values::<Sketch>(&all[start(post)..]).next()));
            }
            Ok(found)
        };
        let (mut out, mut count) = (SectionsWriter::create(&self.file(Step::Link, task))?, 0_usize);
        dedup::link(entries, self.banding.threshold(), sketches, |pair| {
            count += 1;
            out.append(bytemuck::bytes_of(&pair))?;
            if count.is_multiple_of(LINKS_PER_SECTION) {
                out.push(&[]).and(job.check())
            } else {
                Ok(())
            }
        })?;
        out.push(&[])?;
        out.commit()
    }

    /// The one step that is not divided. Writes each post's batch, and gives their number.
    pub(super) fn group(&self, job: &Job) -> Result<usize> {
        let posts = self.layout().posts();
        let arena = Arena::new(Groups::BYTES * u64::from(posts), &self.temp, job);
        let (mut groups, mut buffer) = (Groups::new(posts, &arena)?, Vec::new());
        for task in 0..self.banding.bands() * self.key_slices {
            let links = SectionsFile::open(&self.file(Step::Link, task))?;
            for section in 0..links.len() {
                job.check()?;
                values(links.read(section, &mut buffer)?).for_each(|pair| groups.join(pair));
            }
        }
        let (batch_of, batches) = groups.into_batches(BATCH_POSTS)?;
        let sections = self.layout().parts.iter().map(|part| {
            arena.look();
            bytemuck::cast_slice(&batch_of[part.posts.start as usize..part.posts.end as usize])
        });
        SectionsWriter::put(&self.temp.join("batches"), sections).map(|()| batches)
    }

    /// Each routed post comes with its number and its count of word pairs.
    pub(super) fn route(&self, part: usize) -> Result<()> {
        let batches = Sections::open(&self.temp.join("batches"))?;
        let signatures = Sections::open(&self.file(Step::Sign, part))?;
        let mut notes = batches.values::<u32>(part).zip(signatures.values::<Sketch>(SKETCHES));
        let mut sections = vec![Vec::new(); self.batches];
        self.layout().parts[part].for_each(|number, post| {
            if let Some((batch @ 1.., sketch)) = notes.next() {
                encode(&(number, sketch.size(), post), &mut sections[batch as usize - 1]);
            }
            Ok(())
        })?;
        SectionsWriter::put(&self.file(Step::Route, part), sections.iter().map(Vec::as_slice))
    }
}
