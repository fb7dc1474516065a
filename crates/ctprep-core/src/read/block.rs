//! A run of unparsed items, which any thread can turn into records.

use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::columns::Columns;
use super::fields::{Field, PerField, Wanted};
use super::record::{Found, Interpreter, NOT_UTF8};
use super::{MAX_RECORD, Malformed, Record, Understood, json};
use crate::error::{Error, Result};

pub(super) enum Item {
    Json(Range<usize>),
    /// A cell for each field.
    Row(PerField<Range<usize>>),
    /// A row with nothing in it.
    Empty,
    Notice,
    Damaged {
        cause: String,
        salvage: Range<usize>,
    },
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

/// The member that a block comes from.
#[derive(Clone)]
pub(super) struct Source {
    pub name: Arc<str>,
    pub wanted: Arc<Wanted>,
    /// Its shape, if the file as a whole shows more than its records do.
    pub shape: Option<&'static str>,
    /// Rows in the blocks before this one.
    pub rows: u64,
    /// A hash of the first row. It tells files apart, and stays as a file moves or grows.
    pub seed: u64,
    /// Its first post has a platform's id, so a short id later on is one too.
    pub has_ids: bool,
}

/// Part of one member of an input.
#[derive(Default)]
pub struct Block {
    pub(super) bytes: Vec<u8>,
    /// With the line on which each starts.
    pub(super) items: Vec<(u64, Item)>,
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

    /// Whether the first post has its platform's id.
    pub(super) fn first_post_has_id(&self) -> bool {
        let mut has_id = false;
        let _ = self.for_each(|_, record| match record {
            Record::Post(post) => {
                has_id = post.has_id;
                Err(Error::Cancelled)
            }
            _ => Ok(()),
        });
        has_id
    }

    /// Copies `cell` into the block.
    pub(super) fn store(&mut self, cell: &[u8]) -> Range<usize> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(cell);
        start..self.bytes.len()
    }

    fn cell(&self, range: &Range<usize>) -> &[u8] {
        &self.bytes[range.clone()]
    }

    /// The file that it comes from, and the member of it if it is an archive.
    pub fn file(&self) -> &str {
        self.source.as_ref().map_or("", |source| &source.name)
    }

    /// Tells its member from others, if that may have row numbers in place of ids.
    pub fn numbering(&self) -> Option<u64> {
        self.source.as_ref().filter(|source| !source.has_ids).map(|source| source.seed)
    }

    /// What to tell the user about a [`Record::Unknown`] on this line.
    pub fn textless(&self, line: u64) -> Malformed {
        let file = self.file().to_owned();
        Malformed { file, line, cause: "no text under a known name; pass --text-column".into() }
    }

    /// Calls `visit` with each record and its line, in order, and says what they were read as.
    pub fn for_each(
        &self,
        mut visit: impl FnMut(u64, Record) -> Result<()>,
    ) -> Result<Vec<Understood>> {
        let Some(source) = &self.source else { return Ok(Vec::new()) };
        let columns = self.columns.as_deref();
        let mut interpreter = Interpreter::new(source, columns.and_then(|c| c.date_order));
        let (parser, mut row) = (json::Parser::new(&source.wanted), source.rows);
        for (line, item) in &self.items {
            let mut part = 0;
            row += u64::from(item.is_counted());
            let mut emit = |found: Found| {
                part += 1;
                let place = || match (item, part) {
                    (Item::Empty, _) => format!("{row}-{line}"),
                    (_, 1) => format!("{row}"),
                    _ => format!("{row}-{part}"),
                };
                interpreter.interpret(found, *line, place, &mut visit)
            };
            let lossy = |range| String::from_utf8_lossy(self.cell(range));
            match (item, columns) {
                (Item::Json(range), _) => parser.parse(&self.bytes[range.clone()], &mut emit)?,
                (Item::Row(cells), Some(columns)) => {
                    match columns.values(cells.each_ref().map(|cell| self.cell(cell))) {
                        Some(mut values) => emit(Found::Post(&mut values))?,
                        None => emit(Found::Damaged(
                            NOT_UTF8.into(),
                            lossy(&cells[Field::Text as usize]),
                        ))?,
                    }
                }
                (Item::Empty, Some(columns)) => {
                    if let Some(mut values) = columns.values(Default::default()) {
                        emit(Found::Post(&mut values))?;
                    }
                }
                (Item::Damaged { cause, salvage }, _) => {
                    emit(Found::Damaged(cause.clone(), lossy(salvage)))?
                }
                (Item::PassedOver(what), _) => {
                    interpreter.understood.push(Understood::new(what, &source.name));
                }
                _ => emit(Found::Notice)?,
            }
        }
        if let (Some(columns), Some(kind)) = (columns, interpreter.understood.first_mut()) {
            kind.notes.extend(columns.notes.iter().cloned());
        }
        Ok(interpreter.understood)
    }
}
