//! A random sample of posts, for a person to label.
//!
//! Each post has a *key*, a hash of its id, and lies in a *stratum*: its period and, with a table
//! of predictions, its predicted label. A sample is the posts with the lowest keys in each stratum.
//! So it depends on no order, and a larger sample holds a smaller one. The `reservoir` keeps the
//! posts that may still be drawn, and `allocation` says how many each stratum gives.

mod allocation;
mod reservoir;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::{Error, InFile, Result, require};
use crate::job::Job;
use crate::period::{By, UNDATED, day_of};
use crate::predictions::{self, Ids};
use crate::read::{self, Account, Block, Post, Purpose, Reader, Record, for_each_block};
use crate::text::normalize::{self, Normalizer, Style};
use allocation::Choice;
use reservoir::{Candidate, Content, Offers, Reservoir};

/// A spreadsheet has little more rows.
const MOST_ROWS: usize = 1_000_000;
/// What a row of the sample takes, with the candidates behind it and its copy in Python.
const BYTES_PER_ROW: u64 = 4 << 10;

/// Everything that decides a sample, besides its inputs.
#[derive(Clone, Debug, Deserialize)]
pub struct Options {
    /// How many posts to draw.
    pub size: usize,
    /// The periods to spread them over.
    pub by: By,
    /// The source of the keys.
    pub seed: u64,
    /// A table of predictions. Its rows are then what is drawn from.
    pub predictions: Option<PathBuf>,
    /// Where that has the prediction.
    pub prediction_column: Option<String>,
    /// How to read the posts.
    #[serde(flatten)]
    pub read: read::Options,
}

/// The posts that were drawn, in a random order.
#[derive(Debug, Serialize)]
pub struct Sample {
    rows: Vec<Row>,
    /// How many there were to draw from.
    posts: u64,
    /// How many of those have no time, if the others have.
    undated: u64,
    periods: usize,
    account: Account,
}

#[derive(Debug, Serialize)]
struct Row {
    id: String,
    time: Option<i64>,
    /// Without handles and links.
    text: String,
    /// One over its chance of being drawn.
    weight: f64,
}

/// The key of the post with this id.
pub fn key(id: &str, seed: u64) -> u64 {
    xxh3_64_with_seed(id.as_bytes(), seed)
}

/// Draws a sample in one pass over the posts, after one over the predictions if there are any.
pub fn draw(
    inputs: &[PathBuf],
    output: Option<&Path>,
    options: &Options,
    job: &Job,
) -> Result<Sample> {
    require((1..=MOST_ROWS).contains(&options.size), "-n must be 1 to 1,000,000")?;
    require(
        options.size as u64 * BYTES_PER_ROW <= job.budget.size(),
        "a sample of this size needs more --memory: 4 KiB for each row",
    )?;
    let posts = Posts::list(inputs, output, options, job)?;
    let reservoir = Mutex::new(Reservoir::new(options.size));
    let account = match &options.predictions {
        None => posts.offer(&reservoir)?,
        Some(table) => {
            offer_predictions(table, options, &reservoir, job)?;
            posts.fetch(&mut reservoir.lock().unwrap())?
        }
    };
    let mut reservoir = reservoir.into_inner().unwrap();
    reservoir.prune();
    let unread = posts.bad_files.lock().unwrap().pop_first().map(|(_, error)| error);
    posts.mark_deleted(&mut reservoir)?;
    let periods = reservoir.periods();
    let undated = periods.get(&UNDATED).filter(|_| periods.len() > 1).copied().unwrap_or(0);
    if periods.len() > options.size {
        return Err(Error::Option(format!(
            "-n {} cannot give a post to each of {} periods; raise it, or pass a longer --by",
            options.size,
            periods.len()
        )));
    }
    let rows = rows(allocation::choose(reservoir, options.size))
        .map_err(|error| unread.unwrap_or(error))?;
    Ok(Sample { rows, posts: periods.values().sum(), undated, periods: periods.len(), account })
}

fn rows(mut chosen: Vec<Choice>) -> Result<Vec<Row>> {
    let ambiguous = chosen.iter().filter(|choice| choice.candidate.is_ambiguous).count();
    if 20 * ambiguous > chosen.len() {
        let cause = "many posts share their id with a post of another time. Name a column of \
                     distinct ids with --id-column, or pass --id-column none, here and when predicting";
        return Err(Error::Input(cause.into()));
    }
    // Whoever stops labelling halfway has labelled a smaller sample of the same kind.
    let rank = |choice: &Choice| choice.key as f64 * choice.weight;
    chosen.sort_unstable_by(|a, b| rank(a).total_cmp(&rank(b)).then(a.key.cmp(&b.key)));
    let mut normalizer = Normalizer::new(normalize::Options::new(Style::Cardiff, true));
    let row = |Choice { candidate: Candidate { id, content, .. }, weight, .. }| match content {
        Some(Content { time, text, .. }) => {
            Ok(Row { id, time, text: normalizer.normalize(&text).text().to_owned(), weight })
        }
        None => Err(Error::Input(format!(
            "the predictions have the id {id}, which no post has. Give all the inputs that were \
             predicted, with the same --id-column"
        ))),
    };
    chosen.into_iter().map(row).collect()
}

fn offer_predictions(
    table: &Path,
    options: &Options,
    reservoir: &Mutex<Reservoir>,
    job: &Job,
) -> Result<()> {
    let reading = predictions::Options {
        prediction_column: options.prediction_column.clone(),
        read: read::Options { date_order: options.read.date_order, ..Default::default() },
        group: None,
    };
    predictions::scan(table, &reading, Ids::All, job, |rows| {
        let mut offers = Offers::new(reservoir, options.by, &rows.predictions.names);
        let ids = rows.ids.iter().flatten().zip(rows.days.iter().zip(&rows.predictions.codes));
        for (id, (&day, &code)) in ids.filter_map(|(id, rest)| Some((id?, rest))) {
            let key = key(id, options.seed);
            if offers.count(day, code, key) {
                offers.offer(day, code, key, Candidate::new(id, None));
            }
        }
        offers.hand_in()
    })
    .map(drop)
}

/// The inputs, and the keys of the posts that their notices delete.
struct Posts<'a> {
    inputs: Vec<read::Input>,
    options: &'a Options,
    job: &'a Job,
    /// A notice may come long after its post, and a stream has one for every few posts.
    deletes: Mutex<Option<File>>,
    temp: PathBuf,
    /// With predictions, an input that `label` skipped matters only if a drawn post is missing.
    bad_files: Mutex<BTreeMap<usize, Error>>,
}

impl<'a> Posts<'a> {
    fn list(
        names: &[PathBuf],
        output: Option<&Path>,
        options: &'a Options,
        job: &'a Job,
    ) -> Result<Self> {
        let mut inputs = read::list(names, None)?;
        let output = output.and_then(|output| output.canonicalize().ok());
        inputs.retain(|i| output.is_none() || Path::new(&i.path).canonicalize().ok() != output);
        require(!inputs.is_empty(), "the sample would replace its input; choose another --output")?;
        let temp = job.resources.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        Ok(Self {
            inputs,
            options,
            job,
            deletes: Mutex::default(),
            temp,
            bad_files: Mutex::default(),
        })
    }

    fn offer(&self, reservoir: &Mutex<Reservoir>) -> Result<Account> {
        let no_prediction = [String::new()];
        self.for_each_block(|block| {
            let mut offers = Offers::new(reservoir, self.options.by, &no_prediction);
            // A tweet is counted when it is sifted, even if it then proves damaged. Otherwise the
            // count would depend on which tweets were parsed, and so on the threads' timing.
            let mut counted = HashMap::<u64, u32>::default();
            block.sift(|id, time| {
                let key = key(id, self.options.seed);
                let is_wanted = offers.count(day_of(Some(time)), 0, key);
                if is_wanted {
                    *counted.entry(key).or_default() += 1;
                }
                is_wanted
            });
            let account = self.read(block, |key, post| {
                let day = day_of(post.time);
                let copies = counted.get_mut(&key).filter(|copies| **copies > 0);
                if copies.map(|copies| *copies -= 1).is_some() || offers.count(day, 0, key) {
                    offers.offer(day, 0, key, Candidate::new(post.id, Some(self.content(post))));
                }
            })?;
            offers.hand_in().map(|()| account)
        })
    }

    /// Gives the candidates their texts.
    fn fetch(&self, reservoir: &mut Reservoir) -> Result<Account> {
        reservoir.prune();
        let bytes = reservoir.candidates().count() as u64 * BYTES_PER_ROW / 4;
        let cause = "a sample of this size, over so many labels, needs more --memory";
        require(bytes <= self.job.budget.size(), cause)?;
        let mut wanted = HashMap::<u64, Mutex<Vec<&mut Candidate>>>::default();
        for (&key, candidate) in reservoir.candidates() {
            wanted.entry(key).or_default().get_mut().unwrap().push(candidate);
        }
        self.for_each_block(|block| {
            block.sift(|id, _| wanted.contains_key(&key(id, self.options.seed)));
            self.read(block, |key, post| {
                if let Some(candidates) = wanted.get(&key) {
                    let mut candidates = candidates.lock().unwrap();
                    candidates.iter_mut().for_each(|c| c.meet(Some(self.content(post))));
                }
            })
        })
    }

    fn content(&self, post: &Post) -> Content {
        let original = post.original.map(|id| key(id, self.options.seed));
        Content { time: post.time, text: post.text.to_owned(), original }
    }

    fn for_each_block(
        &self,
        visit: impl Fn(&mut Block) -> Result<Account> + Sync,
    ) -> Result<Account> {
        let Self { inputs, options, job, .. } = self;
        job.begin("reading", "B", inputs.iter().filter_map(|input| input.bytes).sum());
        let accounts = job.run(0..inputs.len(), |number| {
            let (input, purpose) =
                (&inputs[number], Purpose::Labelling { keep_retweets: true, kept: Vec::new() });
            let read =
                Reader::open(input.path.as_ref(), &options.read, purpose).and_then(|reader| {
                    for_each_block(
                        input,
                        reader.keeping_row_numbers(inputs.len() == 1),
                        job,
                        &visit,
                    )
                });
            match read {
                Err(error @ Error::Input(_)) if options.predictions.is_some() => {
                    job.note(format!("skipped: {error}"));
                    self.bad_files.lock().unwrap().insert(number, error);
                    Ok(Account::default())
                }
                read => read,
            }
        })?;
        let mut all = Account::default();
        accounts.into_iter().for_each(|account| all.add(account));
        Ok(all)
    }

    /// Calls `visit` with each post of a block and its key, and notes the deleted ones.
    fn read(&self, block: &Block, mut visit: impl FnMut(u64, &Post)) -> Result<Account> {
        let (seed, mut deletes) = (self.options.seed, Vec::new());
        let account = Account::of(block, |_, record| match record {
            Record::Post(post) => visit(key(post.id, seed), &post),
            Record::Delete(id) => deletes.extend(key(id, seed).to_le_bytes()),
            _ => {}
        })?;
        if !deletes.is_empty() {
            let mut file = self.deletes.lock().unwrap();
            let file = match &mut *file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile_in(&self.temp).writing(&self.temp)?),
            };
            file.write_all(&deletes).writing(&self.temp)?;
        }
        Ok(account)
    }

    /// Marks the candidates that were deleted, or that retweet a deleted post.
    fn mark_deleted(self, reservoir: &mut Reservoir) -> Result<()> {
        let Some(mut file) = self.deletes.into_inner().unwrap() else { return Ok(()) };
        let keys = |key: u64, candidate: &Candidate| {
            [Some(key), candidate.content.as_ref().and_then(|c| c.original)].into_iter().flatten()
        };
        let mut live: HashSet<u64> =
            reservoir.candidates().flat_map(|(&k, c)| keys(k, c)).collect();
        let count = file.stream_position().reading(&self.temp)? / 8;
        file.rewind().reading(&self.temp)?;
        let (mut file, mut key) = (BufReader::new(file), [0; 8]);
        for _ in 0..count {
            file.read_exact(&mut key).reading(&self.temp)?;
            live.remove(&u64::from_le_bytes(key));
        }
        for (&key, candidate) in reservoir.candidates() {
            candidate.is_deleted = keys(key, candidate).any(|key| !live.contains(&key));
        }
        Ok(())
    }
}
