//! The one format of intermediate files: numbered runs of bytes, each readable alone.
//!
//! The sections come first, then the offset at which each ends, then their number, then a checksum
//! of all that.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use super::PendingFile;
use super::manifest::hash;
use crate::error::{Error, InFile, Result};
use crate::job::Job;

pub(crate) struct SectionsWriter {
    file: PendingFile,
    ends: Vec<[u8; 8]>,
}

impl SectionsWriter {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { file: PendingFile::at(path)?, ends: Vec::new() })
    }

    /// Writes a whole file at once.
    pub fn put<'a>(path: &Path, sections: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
        let mut writer = Self::create(path)?;
        sections.into_iter().try_for_each(|section| writer.push(section))?;
        writer.commit()
    }

    /// Adds to the section that the next [`Self::push`] ends.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.append(bytes)
    }

    pub fn push(&mut self, section: &[u8]) -> Result<()> {
        self.append(section)?;
        self.ends.push(self.file.len().to_le_bytes());
        Ok(())
    }

    pub fn commit(mut self) -> Result<()> {
        self.file.append(self.ends.as_flattened())?;
        self.file.append(&(self.ends.len() as u64).to_le_bytes())?;
        self.file.append(&self.file.digest().to_le_bytes())?;
        self.file.commit(0).map(drop)
    }
}

/// A finished file. A process's size counts the mapped pages that it has touched, so a task that
/// goes through a large one opens it anew for each stretch, or uses a [`SectionsFile`].
pub(crate) struct Sections {
    map: Mmap,
    table: usize,
    count: usize,
}

/// The number of sections and the checksum.
const TRAILER: usize = 8 + 16;

impl Sections {
    pub fn open(path: &Path) -> Result<Self> {
        let SectionsFile { file, table, count, .. } = SectionsFile::open(path)?;
        // SAFETY: these files lie in a locked work folder and never change once they have their
        // name. Mapping lets a shard draw posts at random without a system call for each.
        let map = unsafe { Mmap::map(&file) }.reading(path)?;
        Ok(Self { map, table: table as usize, count })
    }

    /// Whether an earlier run left this file whole. After a power cut its name is no proof.
    pub fn is_intact(path: &Path, job: &Job) -> Result<bool> {
        let Ok(SectionsFile { file, table, count, .. }) = SectionsFile::open(path) else {
            return Ok(false);
        };
        let (length, mut stored) = (table + 8 * count as u64 + 8, [0; 16]);
        file.read_exact_at(&mut stored, length).reading(path)?;
        Ok(hash(file.take(length), path, job)? == u128::from_le_bytes(stored))
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        let ends = &self.map[self.table..].as_chunks().0[..self.count];
        let end = |index: usize| u64::from_le_bytes(ends[index]) as usize;
        &self.map[index.checked_sub(1).map_or(0, end)..end(index)]
    }

    /// A section that holds an array of plain values.
    pub fn values<T: bytemuck::Pod>(&self, index: usize) -> impl ExactSizeIterator<Item = T> {
        values(self.get(index))
    }
}

/// A finished file that is read by copying.
pub(crate) struct SectionsFile {
    file: File,
    path: PathBuf,
    table: u64,
    count: usize,
}

impl SectionsFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).reading(path)?;
        let layout = || {
            let (end, mut count) =
                (file.metadata().ok()?.len().checked_sub(TRAILER as u64)?, [0; 8]);
            file.read_exact_at(&mut count, end).ok()?;
            let count = u64::from_le_bytes(count);
            Some((end.checked_sub(count.checked_mul(8)?)?, count as usize))
        };
        let (table, count) = layout().ok_or_else(|| Error::input(path, "the work file is cut"))?;
        Ok(Self { file, path: path.to_owned(), table, count })
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// The size of all sections together.
    pub fn data_len(&self) -> u64 {
        self.table
    }

    /// Where a section starts and ends in the file.
    pub fn span(&self, index: usize) -> Result<[u64; 2]> {
        let (mut ends, first) = ([[0; 8]; 2], usize::from(index == 0));
        let at = self.table + 8 * (index + first - 1) as u64;
        self.file.read_exact_at(ends[first..].as_flattened_mut(), at).reading(&self.path)?;
        Ok(ends.map(u64::from_le_bytes))
    }

    pub fn read<'a>(&self, index: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let [start, end] = self.span(index)?;
        buffer.resize((end - start) as usize, 0);
        self.file.read_exact_at(buffer, start).reading(&self.path).map(|()| &buffer[..])
    }
}

/// The plain values in a section.
pub(crate) fn values<T: bytemuck::Pod>(section: &[u8]) -> impl ExactSizeIterator<Item = T> {
    section.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

/// Appends one item to a section under construction.
pub(crate) fn encode(item: &impl Serialize, section: &mut Vec<u8>) {
    postcard::to_io(item, section).expect("writing to memory");
}

/// The first item that [`encode`] put in a section, and what follows it.
pub(crate) fn decode<'a, T: Deserialize<'a>>(section: &'a [u8]) -> Result<(T, &'a [u8])> {
    let damaged = |_| Error::Output("a work file is damaged; delete the .work folder".into());
    postcard::take_from_bytes(section).map_err(damaged)
}

/// All items of a section.
pub(crate) fn decode_all<'a, T: Deserialize<'a>>(
    mut section: &'a [u8],
) -> impl Iterator<Item = Result<T>> {
    std::iter::from_fn(move || {
        let rest = Some(std::mem::take(&mut section)).filter(|rest| !rest.is_empty())?;
        Some(decode(rest).map(|(item, rest)| {
            section = rest;
            item
        }))
    })
}
