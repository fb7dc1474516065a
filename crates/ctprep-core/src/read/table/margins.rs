//! What people write around a table's posts: a title, a row of units and a row of totals.

use super::sample::{MAX_TITLE_ROWS, Sample};
use crate::read::columns::{Profile, is_number};
use crate::read::record::is_missing;

pub(super) const TITLE: &str = "the first lines are taken for a title, not for posts";
pub(super) const UNITS: &str = "the row under the header is taken for units, not for a post";
pub(super) const TOTALS: &str = "a row of totals is not taken for a post";

/// Where the posts start below a title, in a file that has no header to show that. A title is some comments, or
/// a line or two that are unlike posts and stand above the only blank row.
pub(super) fn title_end(sample: &Sample) -> Option<usize> {
    let words = |row: &Vec<String>| row.iter().flat_map(|cell| cell.split_whitespace()).count();
    let comments = sample.rows.iter().take_while(|row| row[0].starts_with("# ")).count();
    let is_inside = |&above: &usize| comments < above && above < sample.rows.len();
    let mut blanks = sample.blanks.iter().map(|blank| blank.0).filter(is_inside);
    let only_blank = blanks.next().filter(|&first| blanks.all(|other| other == first));
    let is_title = |&above: &usize| {
        let (title, posts) = sample.rows[comments..].split_at(above - comments);
        let usual = posts.iter().map(words).sum::<usize>() / posts.len();
        let is_heading = |row: &Vec<String>| {
            let line = row[0].trim();
            row[1..].iter().all(|cell| cell.trim().is_empty())
                && words(row) < usual.min(9)
                && !(line.ends_with(['.', '!', '?'])
                    || line.contains(['@', '#'])
                    || line.contains("://"))
        };
        title.len() <= 2 && title.iter().all(is_heading)
    };
    let above = only_blank.filter(is_title).unwrap_or(comments);
    let is_few = above <= MAX_TITLE_ROWS && above + 2 <= sample.rows.len();
    let end = *sample.ends.get(above.checked_sub(1)?).filter(|_| is_few)?;
    Some(sample.blanks.iter().rfind(|blank| blank.0 == above).map_or(end, |blank| blank.1))
}

/// Whether the first of `rows` has only words or signs, and only above columns of numbers or times.
pub(super) fn starts_with_units(rows: &[Vec<String>], width: usize) -> bool {
    let [first, below @ ..] = rows else { return false };
    // Every table comes through here, and its first rows are enough.
    let profiles = Profile::all(&below[..below.len().min(50)], width);
    let cells = || first.iter().map(|cell| cell.trim()).zip(&profiles);
    let is_unit = |(cell, profile): (&str, &Profile)| {
        (profile.mostly(is_number) || profile.is_times())
            && !is_missing(cell)
            && !profile.admits(cell)
            && cell.split_whitespace().count() <= 3
    };
    cells().any(is_unit) && cells().all(|both| matches!(both.0, "" | "-") || is_unit(both))
}

/// Whether a row is a word such as `Total` and then only numbers.
pub(super) fn is_totals<'a>(mut cells: impl Iterator<Item = &'a [u8]>) -> bool {
    const WORDS: &str = "total|totals|grand total|subtotal|sum|summe|gesamt|totale|合计|总计";
    // Every row comes through here, and most start with an id or a text.
    let first = cells.next().filter(|cell| cell.len() <= 16 && cell.first() >= Some(&b'A'));
    let Some(Ok(first)) = first.map(str::from_utf8) else { return false };
    let first = first.trim_end_matches([':', ' ']);
    let is_figure = |cell: &[u8]| cell.iter().all(|byte| b"0123456789.,%+-eE ".contains(byte));
    WORDS.split('|').any(|word| word.eq_ignore_ascii_case(first)) && {
        let rest: Vec<&[u8]> = cells.collect();
        !rest.is_empty() && rest.into_iter().all(is_figure)
    }
}
