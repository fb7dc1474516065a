//! Works out a table's dialect, header and columns from its first rows.

use std::sync::Arc;

use memchr::memmem::Finder;

use super::dialect::{Dialect, Row};
use super::margins;
use super::quotes::Anchors;
use super::sample::{Sample, unnamed_header};
use crate::read::columns::Columns;
use crate::read::fields::{Field, Wanted};
use crate::read::shapes::Shape;
use crate::read::workbook;

pub(super) const BOM: &[u8] = "\u{feff}".as_bytes();
const DELIMITERS: [u8; 4] = *b"\t,;|";

static LINES: Shape = Shape::named("plain text, one post a line");
static CSV: Shape = Shape::named("CSV table");
static TSV: Shape = Shape::named("tab-separated table");
static PIPES: Shape = Shape::named("pipe-separated table");
static SHEET: Shape = Shape::named("Excel sheet");

pub(super) struct Layout {
    pub dialect: Dialect,
    /// Where the first row of data starts.
    pub start: usize,
    pub width: usize,
    pub columns: Arc<Columns>,
    pub anchors: Anchors,
    /// Cells beyond the last belong to the text, since the writer quoted nothing.
    pub joins_surplus: bool,
    /// A writer may have put `'` before a cell.
    pub may_have_guards: bool,
    header: Option<Vec<String>>,
    /// Finds the name of the text column.
    text_name: Finder<'static>,
}

/// The dialect, the header if its names are known, and the width.
type Grid = (Dialect, Option<usize>, usize);

impl Layout {
    /// The layout of delimited text or plain lines.
    pub fn detect(text: &[u8], complete: bool, wanted: &Wanted) -> Result<Self, String> {
        // Excel takes a first line such as `sep=;` as a hint.
        if let Some(hint) = text.split_inclusive(|&byte| byte == b'\n').next()
            && let [b's', b'e', b'p', b'=', _] = hint.trim_ascii_end()
        {
            let layout = Self::detect_after_hint(&text[hint.len()..], complete, wanted)?;
            return Ok(Self { start: layout.start + hint.len(), ..layout });
        }
        Self::detect_after_hint(text, complete, wanted)
    }

    fn detect_after_hint(text: &[u8], complete: bool, wanted: &Wanted) -> Result<Self, String> {
        let count = |byte| memchr::memchr_iter(byte, text).count();
        let first_break =
            text.iter().skip_while(|byte| !b"\r\n".contains(byte)).find(|&&byte| byte != b'\r');
        let newline =
            if first_break != Some(&b'\n') && count(b'\r') > count(b'\n') { b'\r' } else { b'\n' };
        let trials = DELIMITERS.map(|delimiter| Dialect { delimiter, newline, quotes: true });
        let (mut dialect, named_at, width) = grid(text, complete, &trials, wanted);
        if width == 1 {
            dialect.delimiter = newline;
        }
        let mut sample = Sample::read(text, complete, dialect, usize::MAX);
        if let Some(end) = margins::title_end(&sample).filter(|_| named_at.is_none()) {
            return Ok(Self::detect_after_hint(&text[end..], complete, wanted)?.below_title(end));
        }
        let has_quotes = match dialect.delimiter {
            b',' | b';' => true,
            _ if width == 1 && named_at.is_none() => sample.is_quoted_column(text),
            // Such a file either quotes as CSV does or not at all.
            _ => !sample.has_bare_quote,
        };
        if !has_quotes {
            sample = Sample::read(text, complete, Dialect { quotes: false, ..dialect }, usize::MAX);
        }
        Self::describe(&sample, named_at, width, wanted)
    }

    /// The layout of a workbook's sheet.
    pub fn of_sheet(text: &[u8], complete: bool, wanted: &Wanted) -> Result<Self, String> {
        let dialect = Dialect { delimiter: workbook::CELL, newline: workbook::ROW, quotes: false };
        let sample = Sample::read(text, complete, dialect, usize::MAX);
        let named_at = sample.named_header(wanted).map(|(at, _)| at);
        if let Some(end) = margins::title_end(&sample).filter(|_| named_at.is_none()) {
            return Ok(Self::of_sheet(&text[end..], complete, wanted)?.below_title(end));
        }
        let width = sample.rows.iter().map(Vec::len).max().unwrap_or(1);
        Self::describe(&sample, named_at, width, wanted)
    }

    fn below_title(mut self, end: usize) -> Self {
        let columns = Arc::get_mut(&mut self.columns).expect("no block has them yet");
        columns.notes.push(margins::TITLE.into());
        Self { start: self.start + end, ..self }
    }

    fn describe(
        sample: &Sample,
        named_at: Option<usize>,
        width: usize,
        wanted: &Wanted,
    ) -> Result<Self, String> {
        let (dialect, header_at) =
            (sample.dialect, named_at.or_else(|| unnamed_header(sample, width)));
        let header = header_at.and_then(|at| sample.rows.get(at).cloned());
        let mut names = header.clone().unwrap_or_else(|| vec![String::new(); width]);
        if dialect.delimiter == workbook::CELL {
            names.resize(width, String::new());
        }
        // The trial that gave `width` may have taken quotes otherwise than this sample does.
        let width = names.len();
        let mut rows = &sample.rows[header_at.map_or(0, |at| at + 1).min(sample.rows.len())..];
        if let [above @ .., last] = rows
            && margins::is_totals(last.iter().map(String::as_bytes))
        {
            rows = above;
        }
        let has_units = header.is_some() && margins::starts_with_units(rows, width);
        let rows = &rows[usize::from(has_units)..];
        let last_above = header_at.map(|at| at + usize::from(has_units));
        let is_plain = width == 1 && header.is_none() && !dialect.quotes;
        let format = match dialect.delimiter {
            workbook::CELL => &SHEET,
            _ if is_plain => &LINES,
            b'\t' => &TSV,
            b'|' => &PIPES,
            _ => &CSV,
        };
        let mut columns = Columns::choose(format, &names, rows, wanted)?;
        columns.notes.extend(has_units.then(|| margins::UNITS.into()));
        let text = columns.places[Field::Text as usize];
        Ok(Self {
            dialect,
            start: last_above.and_then(|at| sample.ends.get(at).copied()).unwrap_or(0),
            width,
            anchors: Anchors::of(rows, width),
            joins_surplus: text == Some(width - 1) && dialect.delimiter == b'|',
            may_have_guards: !is_plain && dialect.delimiter != workbook::CELL,
            text_name: Finder::new(text.map_or("", |column| &names[column])).into_owned(),
            columns: columns.into(),
            header,
        })
    }

    /// Whether `row` names our text column and another, and yet is not our header.
    pub fn is_other_header(&self, row: &Row) -> bool {
        let (Some(header), Some(text)) = (&self.header, self.columns.places[Field::Text as usize])
        else {
            return false;
        };
        let is_ours =
            |cell: &&[u8]| !cell.is_empty() && header.iter().any(|name| name.as_bytes() == *cell);
        self.dialect.delimiter != workbook::CELL
            && row.may_hold(&self.text_name)
            && names(row).any(|cell| !cell.is_empty() && cell == header[text].as_bytes())
            && names(row).filter(is_ours).any(|cell| cell != header[text].as_bytes())
            && !self.is_header(row)
    }

    /// Whether `row` has totals. A post may say only `total` too, so in the column of the texts
    /// that word counts only if no more than blank rows are left of the file.
    pub fn is_totals(&self, row: &Row, left: Option<&[u8]>) -> bool {
        let Dialect { delimiter, newline, .. } = self.dialect;
        let is_blank = |b: &u8| b.is_ascii_whitespace() || [delimiter, newline].contains(b);
        margins::is_totals(row.cells())
            && (self.columns.places[Field::Text as usize] != Some(0)
                || left.is_some_and(|left| left.iter().all(is_blank)))
    }

    pub fn is_header(&self, row: &Row) -> bool {
        self.width > 1
            && self
                .header
                .as_ref()
                .is_some_and(|header| names(row).eq(header.iter().map(String::as_bytes)))
    }
}

/// The cells of a row that may have begun a file.
fn names(row: &Row) -> impl Iterator<Item = &[u8]> {
    row.cells().map(|cell| cell.strip_prefix(BOM).unwrap_or(cell))
}

/// The trial with the best header, or else the one whose rows agree best in width.
fn grid(text: &[u8], complete: bool, trials: &[Dialect], wanted: &Wanted) -> Grid {
    let samples: Vec<Sample> =
        trials.iter().map(|&dialect| Sample::read(text, complete, dialect, 100)).collect();
    let named = samples.iter().filter_map(|sample| Some((sample, sample.named_header(wanted)?)));
    if let Some((sample, (at, _))) = named.rev().max_by_key(|(_, (_, score))| *score) {
        return (sample.dialect, Some(at), sample.rows[at].len());
    }
    let even = samples.iter().filter_map(|sample| Some((sample.dialect, sample.common_width()?)));
    // A tab is in no post by chance.
    let best = even.rev().max_by_key(|(dialect, (_, share))| (dialect.delimiter == b'\t', *share));
    best.map_or((trials[0], None, 1), |(dialect, (width, _))| (dialect, None, width))
}
