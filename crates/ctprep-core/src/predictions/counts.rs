//! How often each prediction was made in each period and group.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use foldhash::HashMap;
use serde::Serialize;

use super::{Findings, Ids, Options, Rows, scan};
use crate::error::{Result, require};
use crate::job::Job;
use crate::period::{By, Day, UNDATED};

/// The most counters that are kept in an array for one stretch of rows.
const MOST_DENSE: usize = 1 << 12;
/// What a count takes by the time that Python has it.
const BYTES_PER_COUNT: u64 = 1 << 10;

/// A period's first day, a group and a prediction.
type Cell = (Option<Day>, String, String);

/// All that an estimate needs of a table of predictions.
#[derive(Debug, Serialize)]
pub struct Counts {
    /// The posts of each cell.
    cells: Vec<(Cell, u64)>,
    /// The posts of each day, and the first day of its period.
    days: Vec<(Day, Option<Day>, u64)>,
    /// The rows whose ids were looked for, in the table's order.
    found: Vec<Found>,
    #[serde(flatten)]
    findings: Findings,
}

#[derive(Debug, Serialize)]
struct Found {
    /// The id's place among those that were looked for.
    id: usize,
    cell: Cell,
    day: Option<Day>,
    /// Its row or line, counted through all tables.
    position: u64,
}

#[derive(Default)]
struct Totals {
    cells: BTreeMap<Cell, u64>,
    days: BTreeMap<Day, u64>,
    /// Each with its table's number, and its position in that table.
    found: Vec<(usize, Found)>,
    /// The length of each table.
    ends: BTreeMap<usize, u64>,
}

/// Counts the predictions in a table or a folder, and finds the rows that have one of `ids`.
pub fn count(path: &Path, options: &Options, by: By, ids: &[String], job: &Job) -> Result<Counts> {
    let wanted: HashMap<&str, usize> = ids.iter().map(String::as_str).zip(0..).collect();
    let totals = Mutex::new(Totals::default());
    let findings = scan(path, options, Ids::Among(&wanted), job, |rows| {
        let counts = tally(&rows);
        let mut totals = totals.lock().unwrap();
        totals.add(&rows, counts, by);
        require(
            (totals.cells.len() + totals.found.len()) as u64 * BYTES_PER_COUNT < job.budget.size(),
            "the predictions have too many distinct labels or groups, or repeat their ids too \
             often, for this --memory; check --prediction-column, --group and --id-column",
        )
    })?;
    let Totals { cells, days, found, ends } = totals.into_inner().unwrap();
    let place = |(input, found): (usize, Found)| Found {
        position: found.position + ends.range(..input).map(|(_, end)| end).sum::<u64>(),
        ..found
    };
    let mut found: Vec<Found> = found.into_iter().map(place).collect();
    found.sort_unstable_by_key(|found| (found.position, found.id));
    let days = days.into_iter().filter(|&(day, _)| day != UNDATED);
    let days = days.map(|(day, posts)| (day, dated(by.start(day)), posts)).collect();
    Ok(Counts { cells: cells.into_iter().collect(), days, found, findings })
}

fn dated(day: Day) -> Option<Day> {
    (day != UNDATED).then_some(day)
}

/// A day, and the codes of a group and a prediction.
type Key = (Day, u32, u32);

fn key(rows: &Rows, row: usize) -> Key {
    let group = rows.groups.as_ref().map_or(0, |groups| groups.codes[row]);
    (rows.days[row], group, rows.predictions.codes[row])
}

impl Totals {
    fn add(&mut self, rows: &Rows, counts: Vec<(Key, u64)>, by: By) {
        let cell = |(day, group, prediction): Key| {
            let group = rows.groups.as_ref().map(|groups| groups.names[group as usize].clone());
            let prediction = rows.predictions.names[prediction as usize].clone();
            (dated(by.start(day)), group.unwrap_or_default(), prediction)
        };
        for (key, posts) in counts {
            *self.cells.entry(cell(key)).or_default() += posts;
            *self.days.entry(key.0).or_default() += posts;
        }
        for found in &rows.matches {
            let (cell, day) = (cell(key(rows, found.row)), dated(rows.days[found.row]));
            self.found.push((rows.input, Found { id: found.id, cell, day, position: found.line }));
        }
        let end = self.ends.entry(rows.input).or_default();
        *end = rows.end.max(*end);
    }
}

fn tally(rows: &Rows) -> Vec<(Key, u64)> {
    let Rows { days, predictions, groups, .. } = rows;
    let ends = |(first, last): (Day, Day), &day: &Day| (first.min(day), last.max(day));
    let (first, last) = days.iter().fold((Day::MAX, Day::MIN), ends);
    let labels = predictions.names.len();
    let per_day = labels * groups.as_ref().map_or(1, |groups| groups.names.len());
    let size = (first.abs_diff(last) as usize + 1).saturating_mul(per_day);
    if size > MOST_DENSE {
        let mut counts = HashMap::<Key, u64>::default();
        (0..days.len()).for_each(|row| *counts.entry(key(rows, row)).or_default() += 1);
        return counts.into_iter().collect();
    }
    let place = |(&day, &code): (&Day, &u32)| day.abs_diff(first) * per_day as u32 + code;
    let mut places: Vec<u32> = days.iter().zip(&predictions.codes).map(place).collect();
    if let Some(groups) = groups {
        places.iter_mut().zip(&groups.codes).for_each(|(at, code)| *at += code * labels as u32);
    }
    // Neighbours mostly have one place, and would wait for each other at one counter.
    let mut counts = vec![[0_u32; 8]; size];
    let (chunks, rest) = places.as_chunks::<8>();
    for chunk in chunks {
        (0..8).for_each(|lane| counts[chunk[lane] as usize][lane] += 1);
    }
    rest.iter().for_each(|&place| counts[place as usize][0] += 1);
    let spell = |(at, lanes): (usize, [u32; 8])| {
        let (group, prediction) = ((at % per_day / labels) as u32, (at % labels) as u32);
        ((first + (at / per_day) as Day, group, prediction), lanes.iter().sum::<u32>().into())
    };
    counts.into_iter().enumerate().map(spell).filter(|&(_, posts)| posts > 0).collect()
}
