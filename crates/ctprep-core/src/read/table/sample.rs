//! The first rows of a table, and which of them is its header.

use std::collections::HashMap;

use super::dialect::{Dialect, Row};
use crate::read::columns::{Profile, is_number, is_time, shape_of};
use crate::read::fields::{Choice, Field, Name, Wanted, is_named};

/// The most rows of titles and notes above a header.
pub(super) const MAX_TITLE_ROWS: usize = 20;

/// The first rows as one dialect reads them.
pub(super) struct Sample {
    pub dialect: Dialect,
    pub rows: Vec<Vec<String>>,
    /// Where each row ends in the text.
    pub ends: Vec<usize>,
    /// For each blank row, how many of `rows` are above it, and where it ends.
    pub blanks: Vec<(usize, usize)>,
    pub has_bare_quote: bool,
}

impl Sample {
    pub fn read(text: &[u8], complete: bool, dialect: Dialect, most: usize) -> Self {
        let (rows, ends, blanks) = Default::default();
        let mut sample = Self { dialect, rows, ends, blanks, has_bare_quote: false };
        let (mut row, mut done) = (Row::default(), 0);
        while let Some(length) = dialect.read_row(&text[done..], complete, &mut row)
            && sample.rows.len() < most
        {
            done += length;
            if row.is_blank() {
                sample.blanks.push((sample.rows.len(), done));
            } else {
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
    pub fn named_header(&self, wanted: &Wanted) -> Option<(usize, usize)> {
        let filled = |row: &Vec<String>| row.iter().filter(|cell| !cell.trim().is_empty()).count();
        let field =
            |cell: &String| Name::new(cell.trim().as_bytes()).field().map(|(field, _)| field);
        let is_text = |cell: &String| match wanted.choice(Field::Text) {
            Choice::Named(name) if name.parse::<usize>().is_err() => is_named(cell, name),
            _ => field(cell) == Some(Field::Text),
        };
        let candidates = self.rows.iter().enumerate().take(MAX_TITLE_ROWS).filter(|&(at, row)| {
            // A post or a label may happen to be `comment`, but then the rows around give it away.
            let is_lone_name =
                at <= 2 && row.len() == 1 && ["text", "tweet"].iter().any(|n| is_named(&row[0], n));
            let is_under_titles =
                is_lone_name || self.rows[..at].iter().all(|above| filled(above) < filled(row));
            let below = &self.rows[at + 1..];
            // A sentence such as "Like, comment, share" has no rows of its own width under it.
            let has_spaces = row[1..].iter().all(|cell| cell.starts_with(' '));
            let least = if at > 0 || has_spaces { row.len() } else { row.len().min(2) };
            let is_borne_out =
                2 * below.iter().filter(|other| other.len() >= least).count() >= below.len();
            if is_under_titles && shape_of(row).is_some() {
                return true;
            }
            let recurs =
                |c: usize| below.iter().any(|other| other != row && other.get(c) == row.get(c));
            let is_prose = |cell: &String| cell.split_whitespace().count() > 12;
            is_under_titles
                && is_borne_out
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

    /// The number of cells that most rows have, if that is several and they are not just clauses,
    /// and the percentage of rows that have it.
    pub fn common_width(&self) -> Option<(usize, usize)> {
        let mut counts = HashMap::new();
        self.rows.iter().for_each(|row| *counts.entry(row.len()).or_insert(0) += 1);
        let (width, count) = counts.into_iter().max_by_key(|&(width, count)| (count, width))?;
        let later_cells = || self.rows.iter().flat_map(|row| &row[1..]);
        let spaced = later_cells().filter(|cell| cell.starts_with(' ')).count();
        let is_prose = self.dialect.delimiter != b'\t' && 2 * spaced > later_cells().count();
        // Lines that merely end in tabs have one cell. Excel ends every row of one column in commas.
        let has_later = |row: &&Vec<String>| row[1..].iter().any(|cell| !cell.is_empty());
        let has_cells = 2 * self.rows.iter().filter(has_later).count() > self.rows.len();
        let is_padded = count == self.rows.len() && self.dialect.delimiter != b'\t';
        let is_table =
            width > 1 && 2 * count > self.rows.len() && !is_prose && (has_cells || is_padded);
        is_table.then(|| (width, if has_cells { 100 * count / self.rows.len() } else { 0 }))
    }

    /// Whether a CSV writer made these single cells: it quoted all, or those that needed it.
    pub fn is_quoted_column(&self, text: &[u8]) -> bool {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        let is_quoted = starts.map(|start| text[start..].trim_ascii_start().starts_with(b"\""));
        let cells: Vec<(&String, bool)> =
            self.rows.iter().map(|row| &row[0]).zip(is_quoted).collect();
        let needed = |delimiter: char| {
            let needs = |cell: &str| cell.contains([delimiter, '"']);
            cells.iter().all(|&(cell, is_quoted)| is_quoted || !needs(cell))
                && cells.iter().any(|&(cell, _)| needs(cell) && !cell.contains('\n'))
        };
        !self.has_bare_quote
            && (cells.len() > 1 && cells.iter().all(|cell| cell.1) || needed(',') || needed(';'))
    }
}

/// The first full row, if it is a header whose names we do not know: one of short cells that do
/// not fit their columns.
pub(super) fn unnamed_header(sample: &Sample, width: usize) -> Option<usize> {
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
