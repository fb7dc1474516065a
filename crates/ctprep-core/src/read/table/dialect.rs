//! Cuts delimited text into rows and cells.
//!
//! CSV libraries take a `"` at the start of a cell as an opening quote and read on to the next,
//! which merges rows of the many published sets that quote nothing. Here a cell counts as quoted
//! only if its closing quote also stands where RFC 4180 puts it.

use memchr::memmem::Finder;

use crate::read::MAX_TEXT;
use crate::read::masks::for_each_place;

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    /// The newline itself where a line is one cell.
    pub delimiter: u8,
    pub newline: u8,
    pub quotes: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Row {
    /// The cells, each with one byte after it.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// How many lines of the file it took.
    pub lines: u64,
    /// It has a quote that no quoting writer would have left.
    pub has_bare_quote: bool,
}

impl Row {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn cell(&self, column: usize) -> Option<&[u8]> {
        let end = *self.ends.get(column)?;
        Some(&self.bytes[column.checked_sub(1).map_or(0, |before| self.ends[before] + 1)..end])
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        let starts = std::iter::once(0).chain(self.ends.iter().map(|end| end + 1));
        starts.zip(&self.ends).map(|(start, &end)| &self.bytes[start..end])
    }

    /// Makes one cell of those from `column` on, unless the later ones are empty.
    pub fn join_from(&mut self, column: usize, delimiter: u8) {
        if self.cells().skip(column + 1).any(|cell| !cell.is_empty()) {
            let joined = self.cells().skip(column).collect::<Vec<_>>().join(&delimiter);
            self.ends.truncate(column);
            self.bytes.truncate(self.ends.last().map_or(0, |end| end + 1));
            self.bytes.extend(joined);
            self.end_cell();
        }
    }

    fn end_cell(&mut self) {
        self.ends.push(self.bytes.len());
        self.bytes.push(0);
    }

    /// Whether `finder`'s text may be in a cell.
    pub fn may_hold(&self, finder: &Finder) -> bool {
        finder.find(&self.bytes).is_some()
    }

    pub fn is_blank(&self) -> bool {
        self.cells().all(|cell| cell.trim_ascii().is_empty())
    }
}

enum Quoted {
    /// The closing quote is here.
    Until(usize),
    No,
    NeedsMore,
}

impl Dialect {
    /// Reads the first row of `text` and gives its length. `None` if there is none, or if it may
    /// go on past the end of a `text` that is not `complete`.
    pub fn read_row(&self, text: &[u8], complete: bool, row: &mut Row) -> Option<usize> {
        text.first()?;
        row.bytes.clear();
        row.ends.clear();
        (row.lines, row.has_bare_quote) = (1, false);
        let mut at = 0;
        loop {
            at += self.take_plain_cells(&text[at..], row);
            let opening = at + usize::from(text.get(at) == Some(&b' '));
            if self.quotes && text.get(opening) == Some(&b'"') {
                let inside = &text[opening + 1..];
                match self.closing_quote(inside, complete) {
                    Quoted::NeedsMore => return None,
                    Quoted::No => {}
                    Quoted::Until(length) => {
                        unquote(&inside[..length], &mut row.bytes);
                        row.lines +=
                            memchr::memchr_iter(self.newline, &inside[..length]).count() as u64;
                        at = opening + length + 2;
                    }
                }
            }
            let rest = &text[at..];
            let end = memchr::memchr2(self.delimiter, self.newline, rest)
                .or(complete.then_some(rest.len()))?;
            let ends_row = rest.get(end).is_none_or(|&byte| byte == self.newline);
            let mut cell = &rest[..end];
            while let ([kept @ .., b'\r'], true) = (cell, ends_row) {
                cell = kept;
            }
            row.has_bare_quote |= cell.contains(&b'"');
            row.bytes.extend_from_slice(cell);
            row.end_cell();
            at += end + 1;
            if ends_row {
                return Some(at.min(text.len()));
            }
        }
    }

    /// Takes at once the cells before the next quote or line end, and gives their length.
    fn take_plain_cells(&self, text: &[u8], row: &mut Row) -> usize {
        let plain = &text[..memchr::memchr2(b'"', self.newline, text).unwrap_or(text.len())];
        let (start, mut length) = (row.bytes.len(), 0);
        for_each_place(plain, self.delimiter, |at| {
            row.ends.push(start + at);
            length = at + 1;
        });
        row.bytes.extend_from_slice(&plain[..length]);
        length
    }

    /// Looks for the end of a quoted cell in the text after an opening quote.
    fn closing_quote(&self, text: &[u8], complete: bool) -> Quoted {
        let reach = &text[..text.len().min(4 * MAX_TEXT)];
        let mut at = 0;
        while let Some(offset) = reach.get(at..).and_then(|rest| memchr::memchr(b'"', rest)) {
            at += offset;
            match text.get(at + 1) {
                Some(b'"') => at += 2,
                None if !complete => return Quoted::NeedsMore,
                Some(&next) if ![self.delimiter, b'\r', b'\n'].contains(&next) => {
                    return Quoted::No;
                }
                _ if self.swallows_rows(&text[..at]) => return Quoted::No,
                _ => return Quoted::Until(at),
            }
        }
        if complete || reach.len() < text.len() { Quoted::No } else { Quoted::NeedsMore }
    }

    /// Posts hardly ever hold both a tab and a line break, but two rows of a TSV file always do.
    fn swallows_rows(&self, cell: &[u8]) -> bool {
        self.delimiter == b'\t' && cell.contains(&b'\t') && cell.contains(&self.newline)
    }
}

fn unquote(mut cell: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr(b'"', cell) {
        out.extend_from_slice(&cell[..=at]);
        cell = &cell[at + 2..];
    }
    out.extend_from_slice(cell);
}
