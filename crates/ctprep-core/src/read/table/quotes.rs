//! Tells a quoted cell with line breaks from a quote that was never closed.
//!
//! The second looks like the first if a later row happens to end a cell in `"`. What gives it away
//! is that each line is a row in its own right, with an id, a time or a label in its place.

use std::collections::HashSet;

use super::dialect::{Dialect, Row};
use crate::read::columns::{Profile, is_time};

/// The most rows that the anchors are told by.
const SAMPLE: usize = 200;

/// What every value of a column is, and a line of a post hardly ever.
enum Anchor {
    Id,
    Time,
    Class(HashSet<String>),
}

/// The columns that show where a row starts.
pub(super) struct Anchors {
    width: usize,
    columns: Vec<(usize, Anchor)>,
}

impl Anchors {
    pub fn of(rows: &[Vec<String>], width: usize) -> Self {
        let anchor = |profile: &Profile| match profile {
            _ if profile.is_ids() => Some(Anchor::Id),
            _ if profile.is_times() => Some(Anchor::Time),
            _ if profile.is_classes() => {
                Some(Anchor::Class(profile.distinct.iter().map(|&v| v.to_owned()).collect()))
            }
            _ => None,
        };
        let profiles = Profile::all(&rows[..rows.len().min(SAMPLE)], width);
        let columns = profiles.iter().enumerate().filter_map(|(c, p)| Some((c, anchor(p)?)));
        Self { width, columns: columns.collect() }
    }

    /// Whether the lines of `text[..length]`, which was read as one row, are a row each.
    pub fn are_rows(&self, dialect: Dialect, text: &[u8], length: usize) -> bool {
        let lines = |text| {
            let lines = <[u8]>::split(text, |&byte| byte == dialect.newline);
            lines.filter(|line| !line.trim_ascii().is_empty()).map(|line| {
                let mut row = Row::default();
                dialect.read_row(line, true, &mut row);
                row
            })
        };
        let mut rows = Vec::new();
        for row in lines(&text[..length]) {
            // The row with the open quote may have delimiters in that cell.
            if row.len() < self.width || row.len() > self.width && !rows.is_empty() {
                return false;
            }
            rows.push(row);
        }
        let next = lines(&text[length..]).next();
        let cell = |row: &Row, column| {
            String::from_utf8_lossy(row.cell(column).unwrap_or_default()).trim().to_owned()
        };
        let holds = |(column, anchor): &(usize, Anchor)| {
            let cells: Vec<String> = rows.iter().map(|row| cell(row, *column)).collect();
            match anchor {
                Anchor::Id => are_ids(&cells, next.as_ref().map(|row| cell(row, *column))),
                Anchor::Time => cells.iter().all(|cell| is_time(cell)),
                Anchor::Class(classes) => cells.iter().all(|cell| classes.contains(cell)),
            }
        };
        rows.len() > 1 && self.columns.iter().any(holds)
    }
}

/// Long numbers, or a count that the `next` row does not take up again as if these were one.
fn are_ids(cells: &[String], next: Option<String>) -> bool {
    let numbers: Option<Vec<u64>> = cells.iter().map(|cell| cell.parse().ok()).collect();
    numbers.is_some_and(|numbers| {
        let counts_on = numbers.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]));
        numbers.iter().all(|&number| number > 1 << 30) || counts_on && next.as_ref() != cells.get(1)
    })
}
