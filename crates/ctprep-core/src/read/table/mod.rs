//! Delimited tables and plain lines. `dialect` cuts text into cells, and `layout` works out from
//! the first rows which dialect a file has and what its columns hold. `margins` tells the rows
//! that are no posts.

mod dialect;
mod layout;
mod margins;
mod quotes;
mod sample;

use std::io;
use std::ops::Range;

use dialect::Row;
use layout::{BOM, Layout};

use super::block::Item;
use super::fields::{Field, PerField, Wanted};
use super::spreadsheet::unguarded;
use super::window::Window;
use super::{Block, MAX_RECORD, Splitter, workbook};

/// The most empty rows in one block.
const MAX_EMPTY: usize = 1 << 16;

/// The most times that the header may change. Each makes us look through a whole window.
const MAX_HEADERS: usize = 256;

pub(super) struct Table {
    window: Window,
    wanted: Wanted,
    layout: Layout,
    line: u64,
    row: Row,
    /// The lines of the empty rows just passed. They count only if a row follows them.
    empty: Range<u64>,
    next: Next,
    headers: usize,
    /// The cells of the last row, if it had too many.
    misfit: usize,
}

/// What the unread text calls for.
#[derive(Default)]
enum Next {
    #[default]
    More,
    /// It starts with a row that waits behind a long run of empty ones.
    Resume,
    /// It starts with the header of another table.
    Header,
}

impl Table {
    /// The error says what the user must tell us.
    pub fn open(window: Window, wanted: &Wanted, is_sheet: bool) -> Result<Self, String> {
        let detect = if is_sheet { Layout::of_sheet } else { Layout::detect };
        let (layout, wanted) = (detect(window.unread(), window.ended(), wanted)?, wanted.clone());
        let (row, empty, next) = Default::default();
        let mut table =
            Self { window, wanted, layout, line: 1, row, empty, next, headers: 1, misfit: 0 };
        table.skip_header();
        Ok(table)
    }

    fn skip_header(&mut self) {
        let skipped = &self.window.unread()[..self.layout.start];
        self.line += memchr::memchr_iter(self.layout.dialect.newline, skipped).count() as u64;
        self.window.consume(self.layout.start);
    }

    /// Finds the columns anew, where a collector appended rows with other columns.
    fn change_layout(&mut self) -> Result<(), String> {
        (self.headers, self.misfit) = (self.headers + 1, 0);
        if self.headers > MAX_HEADERS {
            return Err(format!(
                "the header changes more than {MAX_HEADERS} times; split the file"
            ));
        }
        if self.window.unread().starts_with(BOM) {
            self.window.consume(BOM.len());
        }
        self.layout = Layout::detect(self.window.unread(), self.window.ended(), &self.wanted)?;
        self.skip_header();
        Ok(())
    }

    /// Whether a name showed which column is the text, as none does in a log or in notes.
    pub fn has_named_text(&self) -> bool {
        !self.layout.columns.is_text_guessed
    }

    /// Whether it has one cell a row.
    pub fn is_narrow(&self) -> bool {
        self.layout.width == 1
    }
}

impl Splitter for Table {
    fn fill(&mut self, block: &mut Block) -> io::Result<bool> {
        match std::mem::take(&mut self.next) {
            Next::More => self.window.extend()?,
            Next::Resume => {}
            Next::Header => self.change_layout().map_err(|cause| {
                io::Error::new(
                    io::ErrorKind::Unsupported,
                    format!("from line {}, {cause}", self.line),
                )
            })?,
        }
        block.bytes.clear();
        block.columns = Some(self.layout.columns.clone());
        let dialect = self.layout.dialect;
        let (text, ended, cut) = (self.window.unread(), self.window.ended(), self.window.is_cut());
        let mut done = 0;
        while let Some(mut length) = dialect.read_row(&text[done..], ended && !cut, &mut self.row) {
            let rest = &text[done..];
            if self.row.lines > 1 && self.layout.anchors.are_rows(dialect, rest, length) {
                length = memchr::memchr(dialect.newline, rest).map_or(length, |end| end + 1);
                dialect.read_row(&rest[..length], true, &mut self.row);
            }
            if self.layout.is_other_header(&self.row) {
                self.window.consume(done);
                (self.next, self.empty) = (Next::Header, 0..0);
                return Ok(true);
            }
            if self.layout.joins_surplus {
                self.row.join_from(self.layout.width - 1, dialect.delimiter);
            }
            // With one column, `""` is how a writer says that the row is there.
            let is_stated = self.layout.width == 1 && text[done] == b'"';
            if self.layout.is_totals(&self.row, ended.then(|| &rest[length..])) {
                block.items.push((self.line, Item::Remark(margins::TOTALS)));
                self.empty = 0..0;
            } else if !self.row.is_blank() || is_stated {
                let empty = self.empty.by_ref().take(MAX_EMPTY);
                block.items.extend(empty.map(|line| (line, Item::Empty)));
                if !self.empty.is_empty() {
                    self.window.consume(done);
                    self.next = Next::Resume;
                    return Ok(true);
                }
                let follows_misfit = self.row.len() == self.misfit;
                let item = item(&self.row, &self.layout, &self.wanted, follows_misfit, block);
                let is_misfit =
                    matches!(item, Item::Damaged { .. }) && self.row.len() > self.layout.width;
                self.misfit = if is_misfit { self.row.len() } else { 0 };
                block.items.push((self.line, item));
            } else if self.wanted.keep_empty_rows && self.row.len() >= self.layout.width {
                let first = if self.empty.is_empty() { self.line } else { self.empty.start };
                self.empty = first..first + (self.empty.end - self.empty.start) + 1;
            }
            self.line += self.row.lines;
            done += length;
        }
        if cut {
            block.items.push((self.line, Item::cut()));
        } else if text.len() - done > MAX_RECORD {
            block.items.push((self.line, Item::oversized()));
            self.line += 1;
            self.window.consume(done);
            return self.window.skip_past(dialect.newline).map(|()| true);
        }
        self.window.consume(done);
        Ok(!ended)
    }
}

/// A row as wide as a misfit just before it is shifted too, even if its last cells are empty.
fn item(
    row: &Row,
    layout: &Layout,
    wanted: &Wanted,
    follows_misfit: bool,
    block: &mut Block,
) -> Item {
    // Tables that were joined end to end repeat their header.
    if layout.is_header(row) {
        return Item::Notice;
    }
    // Some writers leave out empty cells at the end, and others add them.
    let lacks =
        |field: Field| layout.columns.places[field as usize].is_some_and(|c| c >= row.len());
    let is_short = [Field::Text, Field::Id, Field::Language].into_iter().any(lacks)
        || !wanted.is_time_optional && lacks(Field::Time);
    if follows_misfit
        || is_short && layout.dialect.delimiter != workbook::CELL
        || row.len() > layout.width
            && row.cells().skip(layout.width).any(|cell| !cell.trim_ascii().is_empty())
    {
        let cause = format!("the row has {} cells where the table has {}", row.len(), layout.width);
        let longest = row.cells().max_by_key(|cell| cell.len()).unwrap_or_default();
        return Item::Damaged { cause, salvage: block.store(longest) };
    }
    let cell = |column: usize| {
        row.cell(column).map(|cell| if layout.may_have_guards { unguarded(cell) } else { cell })
    };
    let mut cells = PerField::<Range<usize>>::default();
    for (range, column) in cells.iter_mut().zip(layout.columns.places) {
        if let Some(cell) = column.and_then(cell) {
            *range = block.store(cell);
        }
    }
    for &column in layout.columns.kept.iter().flatten() {
        block.keep(cell(column).unwrap_or_default());
    }
    Item::Row(cells)
}
