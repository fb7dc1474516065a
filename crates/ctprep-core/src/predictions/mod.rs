//! Tables of predictions, from any model.
//!
//! A table is streamed as [`Rows`]. `columnar` takes them straight from Parquet whose columns have
//! the usual names and types, and `general` from whatever else [`crate::read`] knows. [`count`] adds
//! them up by period, and finds the rows of a labelled sample.

mod columnar;
mod counts;
mod general;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use arrow_array::StringViewArray;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

pub use columnar::save;
pub use counts::{Counts, count};

use crate::error::{Error, InFile, Result};
use crate::job::Job;
use crate::output::{FileEntry, MANIFEST, stays_inside};
use crate::period::Day;
use crate::read::{self, Account, Input};

/// What a user may have to say about a table of predictions.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Where the prediction is.
    pub prediction_column: Option<String>,
    /// A column whose values are counted apart.
    pub group: Option<String>,
    /// Where the id and the time are, and how they are written.
    #[serde(flatten)]
    pub read: read::Options,
}

impl Options {
    fn prediction(&self) -> &str {
        self.prediction_column.as_deref().unwrap_or("prediction")
    }
}

/// A column of few distinct values. A missing one is empty.
#[derive(Default)]
pub(crate) struct Coded {
    pub names: Vec<String>,
    /// For each row, the place of its value in `names`.
    pub codes: Vec<u32>,
}

/// A stretch of a table.
#[derive(Default)]
pub(crate) struct Rows {
    pub days: Vec<Day>,
    pub predictions: Coded,
    pub groups: Option<Coded>,
    /// With [`Ids::All`], the id of each row. A row may have none.
    pub ids: Option<StringViewArray>,
    /// With [`Ids::Among`], the rows that have one of them.
    pub matches: Vec<Match>,
    /// The number of its table among the inputs.
    pub input: usize,
    /// The row or line of that table on which it ends.
    pub end: u64,
}

/// A row whose id was looked for.
pub(crate) struct Match {
    /// Its place in [`Rows`].
    pub row: usize,
    /// Its row or line in the table.
    pub line: u64,
    /// The id's place among those that were looked for.
    pub id: usize,
}

/// Which ids to read. They are most of a table's bytes.
#[derive(Clone, Copy)]
pub(crate) enum Ids<'a> {
    All,
    Among(&'a HashMap<&'a str, usize>),
}

/// What a reading showed besides the rows.
#[derive(Debug, Default, Serialize)]
pub struct Findings {
    /// The labels that have a `prob_` column. Some may never be predicted.
    pub(crate) labels: BTreeSet<String>,
    pub(crate) account: Account,
    /// The files that were read.
    pub(crate) inputs: Vec<Input>,
}

/// One table, and what to do with its rows.
struct Request<'a> {
    input: &'a Input,
    options: &'a Options,
    ids: Ids<'a>,
    job: &'a Job,
    visit: &'a (dyn Fn(Rows) -> Result<()> + Sync),
}

/// Calls `visit` with every row of a table or a folder of tables, in any order and on any thread.
pub(crate) fn scan(
    path: &Path,
    options: &Options,
    ids: Ids,
    job: &Job,
    visit: impl Fn(Rows) -> Result<()> + Sync,
) -> Result<Findings> {
    let inputs = read::list(&tables(path)?, None)?;
    job.begin("reading predictions", "B", inputs.iter().filter_map(|input| input.bytes).sum());
    let results = job.run(0..inputs.len(), |number| {
        let visit = &|rows| visit(Rows { input: number, ..rows });
        let request = Request { input: &inputs[number], options, ids, job, visit };
        match columnar::scan(&request)? {
            Some(header) => Ok((header, Account::default())),
            None => general::scan(&request),
        }
    })?;
    let mut findings = Findings { inputs, ..Findings::default() };
    for (header, account) in results {
        let labels = header.iter().filter_map(|name| name.strip_prefix("prob_"));
        findings.labels.extend(labels.map(str::to_owned));
        findings.account.add(account);
    }
    Ok(findings)
}

/// The tables that a folder's manifest lists, or else `path` itself.
fn tables(path: &Path) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Listing {
        #[allow(dead_code, reason = "it tells our manifests from others")]
        ctprep_version: String,
        complete: Option<bool>,
        files: Vec<FileEntry>,
    }
    let text = fs::read(path.join(MANIFEST)).unwrap_or_default();
    let Ok(listing) = serde_json::from_slice::<Listing>(&text) else {
        if path.join(".work").is_dir() {
            return Err(unfinished(path));
        }
        return Ok(vec![path.to_owned()]);
    };
    if listing.complete == Some(false) {
        return Err(unfinished(path));
    }
    let is_table = |file: &&FileEntry| file.path.ends_with(".parquet") && stays_inside(&file.path);
    let check = |file: &FileEntry| {
        let table = path.join(&file.path);
        match fs::metadata(&table).reading(&table)?.len() == file.bytes {
            true => Ok(table),
            false => Err(Error::input(table, "the file is not the one that manifest.json lists")),
        }
    };
    listing.files.iter().filter(is_table).map(check).collect()
}

fn unfinished(folder: &Path) -> Error {
    Error::input(folder, "the run that writes it has not finished; run that command again")
}
