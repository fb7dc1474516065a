//! A run of unparsed items, which any thread can turn into records.

use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::columns::Columns;
use super::fields::{Field, PerField};
use super::record::Source;
use super::{MAX_RECORD, Malformed};

pub(super) enum Item {
    Json(Range<usize>),
    /// A cell for each field.
    Row(PerField<Range<usize>>),
    /// A row with nothing in it.
    Empty,
    Notice,
    /// A row that is no post, with what to tell the user about it.
    Remark(&'static str),
    Damaged {
        cause: String,
        salvage: Range<usize>,
    },
    /// A value of JSON that is no object.
    Stray,
    /// In place of a file that holds no posts: what it is.
    PassedOver(&'static str),
}

impl Item {
    pub fn damaged(cause: impl Into<String>) -> Self {
        Self::Damaged { cause: cause.into(), salvage: 0..0 }
    }

    /// Whether it has a row number. Those do not depend on whether empty rows are wanted.
    pub fn is_counted(&self) -> bool {
        !matches!(self, Self::Empty)
    }

    pub fn cut() -> Self {
        Self::damaged("the file is cut off here")
    }

    pub fn oversized() -> Self {
        Self::damaged(format!("the record is larger than {} MiB", MAX_RECORD >> 20))
    }
}

/// Part of one member of an input.
#[derive(Default)]
pub struct Block {
    pub(super) bytes: Vec<u8>,
    /// With the line on which each starts.
    pub(super) items: Vec<(u64, Item)>,
    /// The kept cells of all its rows, end to end.
    pub(super) kept: Vec<Range<usize>>,
    /// What the cells of its rows are.
    pub(super) columns: Option<Arc<Columns>>,
    pub(super) source: Option<Source>,
}

impl Block {
    /// A hash of the first record, or of its text if it is a row.
    pub(super) fn seed(&self) -> u64 {
        let first = self.items.iter().find_map(|(_, item)| match item {
            Item::Json(range) => Some(&self.bytes[range.clone()]),
            Item::Row(cells) => Some(self.cell(&cells[Field::Text as usize])),
            _ => None,
        });
        first.map_or(0, |bytes| xxh3_64(bytes.trim_ascii()))
    }

    /// Copies `cell` into the block.
    pub(super) fn store(&mut self, cell: &[u8]) -> Range<usize> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(cell);
        start..self.bytes.len()
    }

    /// Adds a kept cell of the row that is being made.
    pub(super) fn keep(&mut self, cell: &[u8]) {
        let range = self.store(cell);
        self.kept.push(range);
    }

    pub(super) fn cell(&self, range: &Range<usize>) -> &[u8] {
        &self.bytes[range.clone()]
    }

    /// The file that it comes from, and the member of it if it is an archive.
    pub fn file(&self) -> &str {
        self.source.as_ref().map_or("", |source| &source.name)
    }

    /// The names of its columns, if it is part of a table.
    pub(crate) fn header(&self) -> &[String] {
        self.columns.as_ref().map_or(&[], |columns| &columns.header)
    }

    /// Tells its member from others, if that may have row numbers in place of ids.
    pub fn numbering(&self) -> Option<u64> {
        self.source.as_ref().filter(|source| !source.has_ids).map(|source| source.seed)
    }

    /// What to tell the user about a [`super::Record::Unknown`] on this line.
    pub fn textless(&self, line: u64) -> Malformed {
        let file = self.file().to_owned();
        let cause = "no text under a known name; pass --text-column".into();
        Malformed { file, line, cause, is_stray: false }
    }
}
