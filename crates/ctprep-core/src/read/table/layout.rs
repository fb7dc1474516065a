//! Works out a table's dialect, header and columns from its first rows.

use std::collections::HashMap;

use super::dialect::{Dialect, Row};
use crate::read::columns::{Columns, Profile, is_number, is_time};
use crate::read::fields::{Choice, Field, Name, Wanted, is_named};

const DELIMITERS: [u8; 4] = *b"\t,;|";
/// The most rows of titles and notes above a header.
const MAX_TITLE_ROWS: usize = 20;

pub(super) struct Layout {
    pub dialect: Dialect,
    /// Where the first row of data starts.
    pub start: usize,
    pub width: usize,
    pub columns: Columns,
    header: Option<Vec<String>>,
}

/// The first rows as one dialect reads them.
struct Sample {
    dialect: Dialect,
    rows: Vec<Vec<String>>,
    /// Where each row ends in the text.
    ends: Vec<usize>,
    has_bare_quote: bool,
}

impl Sample {
    fn read(text: &[u8], complete: bool, dialect: Dialect, most: usize) -> Self {
        let mut sample =
            Self { dialect, rows: Vec::new(), ends: Vec::new(), has_bare_quote: false };
        let (mut row, mut done) = (Row::default(), 0);
        while let Some(length) = dialect.read_row(&text[done..], complete, &mut row)
            && sample.rows.len() < most
        {
            done += length;
            if !row.is_blank() {
                sample
                    .rows
                    .push(row.cells().map(|cell| String::from_utf8_lossy(cell).into()).collect());
                sample.ends.push(done);
                sample.has_bare_quote |= row.has_bare_quote;
            }
        }
        sample
    }

    /// The row that names the most fields, the text among them, and how many it names.
    fn named_header(&self, wanted: &Wanted) -> Option<(usize, usize)> {
        let filled = |row: &Vec<String>| row.iter().filter(|cell| !cell.trim().is_empty()).count();
        let field =
            |cell: &String| Name::new(cell.trim().as_bytes()).field().map(|(field, _)| field);
        let is_text = |cell: &String| match wanted.choice(Field::Text) {
            Choice::Named(name) if name.parse::<usize>().is_err() => is_named(cell, name),
            _ => field(cell) == Some(Field::Text),
        };
        let candidates = self.rows.iter().enumerate().take(MAX_TITLE_ROWS).filter(|&(at, row)| {
            // A post or a label may happen to be `comment`, but then the rows around give it away.
            let is_under_titles = self.rows[..at].iter().all(|above| filled(above) < filled(row));
            let below = &self.rows[at + 1..];
            let recurs =
                |c: usize| below.iter().any(|other| other != row && other.get(c) == row.get(c));
            let is_prose = |cell: &String| cell.split_whitespace().count() > 12;
            is_under_titles
                && row.iter().position(is_text).is_some_and(|column| {
                    at == 0 && row.len() == 1
                        || !recurs(column)
                        || row.iter().filter_map(field).count() > 1
                })
                && !row.iter().any(is_prose)
        });
        let named =
            |row: &[String]| row.iter().filter(|c| field(c).is_some() || is_text(c)).count();
        candidates
            .map(|(at, row)| (at, named(row) + row.len().min(2)))
            .rev()
            .max_by_key(|&(_, score)| score)
    }

    /// The number of cells that most rows have, if that is several and they are not just clauses.
    fn common_width(&self) -> Option<usize> {
        let mut counts = HashMap::new();
        self.rows.iter().for_each(|row| *counts.entry(row.len()).or_insert(0) += 1);
        let (width, count) = counts.into_iter().max_by_key(|&(width, count)| (count, width))?;
        let later_cells = || self.rows.iter().flat_map(|row| &row[1..]);
        let spaced = later_cells().filter(|cell| cell.starts_with(' ')).count();
        let is_prose = self.dialect.delimiter != b'\t' && 2 * spaced > later_cells().count();
        (width > 1 && 2 * count > self.rows.len() && !is_prose).then_some(width)
    }
}

impl Layout {
    pub fn detect(text: &[u8], complete: bool, wanted: &Wanted) -> Result<Self, String> {
        let count = |byte| memchr::memchr_iter(byte, text).count();
        let first_break =
            text.iter().skip_while(|byte| !b"\r\n".contains(byte)).find(|&&byte| byte != b'\r');
        let newline =
            if first_break != Some(&b'\n') && count(b'\r') > count(b'\n') { b'\r' } else { b'\n' };
        let read = |delimiter, quotes, most| {
            Sample::read(text, complete, Dialect { delimiter, newline, quotes }, most)
        };

        let trials = DELIMITERS.map(|delimiter| read(delimiter, true, 100));
        let named = trials.iter().filter_map(|trial| Some((trial, trial.named_header(wanted)?)));
        let (delimiter, named_at, width) = match named.rev().max_by_key(|(_, (_, score))| *score) {
            Some((trial, (at, _))) => (trial.dialect.delimiter, Some(at), trial.rows[at].len()),
            None => trials
                .iter()
                .find_map(|t| Some((t.dialect.delimiter, None, t.common_width()?)))
                .unwrap_or((newline, None, 1)),
        };
        let delimiter = if width == 1 { newline } else { delimiter };
        let mut sample = read(delimiter, width > 1 || named_at.is_some(), usize::MAX);
        // A TSV file either quotes as CSV does or not at all.
        if sample.has_bare_quote && [b'\t', newline].contains(&delimiter) {
            sample = read(delimiter, false, usize::MAX);
        }
        Self::describe(&sample, named_at.or_else(|| unnamed_header(&sample, width)), width, wanted)
    }

    fn describe(
        sample: &Sample,
        header_at: Option<usize>,
        width: usize,
        wanted: &Wanted,
    ) -> Result<Self, String> {
        let header = header_at.and_then(|at| sample.rows.get(at).cloned());
        let names = header.clone().unwrap_or_else(|| vec![String::new(); width]);
        // The trial that gave `width` may have taken quotes otherwise than this sample does.
        let width = names.len();
        let rows = &sample.rows[header_at.map_or(0, |at| at + 1).min(sample.rows.len())..];
        let columns = Columns::choose(&names, rows, wanted)?;
        let start = header_at.and_then(|at| sample.ends.get(at).copied()).unwrap_or(0);
        Ok(Self { dialect: sample.dialect, start, width, columns, header })
    }

    /// Whether it is no table but one post a line.
    pub fn is_plain(&self) -> bool {
        self.width == 1 && self.header.is_none() && !self.dialect.quotes
    }

    pub fn is_header(&self, row: &Row) -> bool {
        let bom = "\u{feff}".as_bytes();
        let cells = row.cells().map(|cell| cell.strip_prefix(bom).unwrap_or(cell));
        self.width > 1
            && self
                .header
                .as_ref()
                .is_some_and(|header| cells.eq(header.iter().map(String::as_bytes)))
    }
}

/// The first full row, if it is a header whose names we do not know: one of short cells that do
/// not fit their columns.
fn unnamed_header(sample: &Sample, width: usize) -> Option<usize> {
    let is_full =
        |row: &Vec<String>| row.len() == width && row[1..].iter().any(|cell| !cell.is_empty());
    let at = sample.rows.iter().take(MAX_TITLE_ROWS).position(is_full)?;
    let (row, profiles) = (&sample.rows[at], Profile::all(&sample.rows[at + 1..], width));
    let is_name =
        |cell: &String| cell.split_whitespace().count() <= 3 && !is_number(cell) && !is_time(cell);
    let stands_out = |(cell, profile): (&String, &Profile)| {
        !profile.admits(cell.trim())
            || profile.words >= 6.0 && !profiles.iter().any(Profile::is_labels)
    };
    (row.iter().all(is_name) && row.iter().zip(&profiles).any(stands_out)).then_some(at)
}
