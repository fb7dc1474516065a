//! `build-corpus`: from raw archives to Parquet files of clean, distinct posts.
//!
//! A [`crate::scan`] of each input spills its posts, filtered and normalised (`clean`). The tasks in
//! `judge` find the excluded and duplicate posts among all spills, and those in `write` give the
//! rest their final form. [`select`] makes a smaller corpus of a finished one.

mod clean;
mod judge;
mod options;
pub mod select;
mod statistics;
mod write;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use clean::Cleaning;
use judge::Judge;
pub(crate) use judge::Judging;
pub use options::Options;
pub use statistics::{Group, MOST_WORDS, Statistics};
pub(crate) use write::Writing;

use crate::error::{Error, Result, require};
use crate::filter::{Drops, Reason};
use crate::job::Job;
use crate::output::{FileEntry, Folder, Kind, Manifest, PendingFile, Workspace, remove};
use crate::read::{self, Input, Malformed, Understood};
pub use crate::scan::SkippedFile;
use crate::scan::{self, Deletes, Layout, PartSize, Role, Scan};
use crate::text::normalize;

/// What the manifest of a corpus says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Corpus {
    /// The options used.
    pub options: Options,
    /// How the text was normalised.
    pub normalizer: normalize::Options,
    /// The files read.
    pub inputs: Vec<Input>,
    /// The files of the evaluation sets.
    pub excluded_inputs: Vec<Input>,
    /// What each kind of input was read as.
    #[serde(default)]
    pub understood: Vec<Understood>,
    /// The same for the evaluation sets.
    #[serde(default)]
    pub excluded_understood: Vec<Understood>,
    /// What became of the records.
    pub counts: Counts,
    /// What the report shows besides.
    pub statistics: Statistics,
    /// The first malformed records, those of evaluation sets included.
    pub malformed: Vec<Malformed>,
    /// The files that `skip_bad_files` left out. Nothing of them is counted.
    pub skipped_files: Vec<SkippedFile>,
    /// Set if it was selected from another corpus. `options` are then that one's, and `inputs` the
    /// tables that it is like.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selection: Option<select::Selection>,
}

/// The funnel. `read` is `kept` plus all of `dropped`, and `kept` is `train` plus `dev`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    /// Records in the inputs.
    pub read: u64,
    /// Posts in the corpus.
    pub kept: u64,
    /// Records not in it, by reason.
    pub dropped: Drops,
    /// Those dropped for their language that had no language field, and were judged by their words.
    #[serde(default)]
    pub detected_language: u64,
    /// Posts in `train/`.
    pub train: u64,
    /// Posts in `dev/`.
    pub dev: u64,
    /// Inputs whose scan was taken over from an earlier run.
    pub tasks_reused: u64,
}

/// Those files of a corpus that hold posts.
pub(crate) fn post_files(mut files: Vec<FileEntry>) -> Vec<FileEntry> {
    let is_posts = |path: &str| path.starts_with("train/") || path.starts_with("dev/");
    files.retain(|file| file.rows > 0 && is_posts(&file.path));
    files
}

const PART: PartSize = PartSize { posts: 1 << 16, bytes: 1 << 24 };
const REPORT: &str = "report.html";

/// Gives the page about a corpus.
pub type Reporter<'a> = &'a dyn Fn(&Corpus) -> Result<String>;

/// Writes the corpus of `inputs` to `output`, or finishes an earlier run that set out to.
pub fn build(
    inputs: &[PathBuf],
    output: &Path,
    options: &Options,
    overwrite: bool,
    reporter: Option<Reporter>,
    job: &Job,
) -> Result<Manifest<Corpus>> {
    require(!inputs.is_empty(), "name at least one input")?;
    let rules = options.rules()?;
    let exclude: Vec<PathBuf> = options.exclude.iter().map(PathBuf::from).collect();
    let mut corpus = Corpus {
        options: options.clone(),
        normalizer: rules.normalizer,
        inputs: read::list(inputs, Some(output))?,
        excluded_inputs: read::list(&exclude, Some(output))?,
        understood: Vec::new(),
        excluded_understood: Vec::new(),
        counts: Counts::default(),
        statistics: Statistics {
            undetectable_languages: rules.undetectable(),
            ..Default::default()
        },
        malformed: Vec::new(),
        skipped_files: Vec::new(),
        selection: None,
    };
    scan::refuse_pipes(corpus.inputs.iter().chain(&corpus.excluded_inputs), job)?;
    let mut folder = Folder::<Corpus>::claim(output, Kind::Corpus, &[REPORT], overwrite)?;
    folder.refuse_inputs(corpus.inputs.iter().chain(&corpus.excluded_inputs).map(|i| &i.path))?;
    if !overwrite && let Some(finished) = finished(&mut folder, &corpus, job)? {
        return Ok(finished);
    }
    // A scan that finished is the same with or without leave to skip others.
    let work = folder.workspace(&Options { skip_bad_files: false, ..options.clone() }, job)?;
    work.clear()?;

    let layout = take_inventory(&mut corpus, &work, job)?;
    let (posts, parts) =
        (layout.posts() - layout.first_post(), layout.parts.len() - layout.first_part);
    let deletes = Deletes::run(layout, work.temp.clone(), job)?;
    let (judge, groups) = Judge::run(deletes, rules.banding, work.temp.clone(), job)?;
    corpus.statistics.largest_groups = groups;

    job.begin("writing", "posts", posts.into());
    let writing =
        Writing { judge, dev_fraction: options.dev_fraction, staged: work.staged.clone() };
    let (mut files, counts) = (Vec::new(), &mut corpus.counts);
    for written in job.dispatch(&writing, parts, &work.temp)? {
        counts.train += written.files[0].rows;
        counts.dev += written.files[1].rows;
        counts.dropped += written.dropped;
        corpus.statistics.add(written.spread);
        files.extend(written.files);
    }
    counts.kept = counts.train + counts.dev;
    if counts.kept == 0 {
        work.clear().and_then(|()| remove(&work.kept))?;
        return Err(nothing_kept(&corpus));
    }
    if let Some(page) = reporter.map(|report| report(&corpus)).transpose()? {
        files.push(PendingFile::put(&work.staged, REPORT, page.as_bytes(), 0)?);
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    folder.publish(&work, corpus, files)
}

/// Has every input scanned, and notes in `corpus` what the scans saw.
fn take_inventory(corpus: &mut Corpus, work: &Workspace, job: &Job) -> Result<Layout> {
    let evaluation = corpus.excluded_inputs.iter().map(|input| (input.clone(), Role::Evaluation));
    let inputs = evaluation.chain(corpus.inputs.iter().map(|input| (input.clone(), Role::Posts)));
    let Options { strict, skip_bad_files, .. } = corpus.options;
    let (inputs, work) = (inputs.collect(), work.clone());
    let scan = Scan { inputs, strict, skip_bad_files, keep_row_numbers: false, work };
    let cleaning = Cleaning { scan, options: corpus.options.clone() };
    let found = cleaning.scan.take(&cleaning, PART, job)?;
    let (mut tally, of_evaluation) = (found.tally, found.of_evaluation);
    tally.list(of_evaluation.malformed);
    (corpus.counts.read, corpus.counts.dropped) = (tally.read, tally.dropped);
    (corpus.statistics.languages, corpus.statistics.keywords) = (tally.languages, tally.keywords);
    corpus.counts.detected_language = tally.detected_language;
    (corpus.counts.tasks_reused, corpus.skipped_files) = (found.reused, found.skipped_files);
    corpus.malformed = tally.malformed;
    (corpus.understood, corpus.excluded_understood) = (tally.understood, of_evaluation.understood);
    Ok(found.layout)
}

/// The corpus in `folder` if it is already the one asked for. Fails if building this one would
/// lose posts of that one.
fn finished(
    folder: &mut Folder<Corpus>,
    now: &Corpus,
    job: &Job,
) -> Result<Option<Manifest<Corpus>>> {
    let Some(Manifest { body: before, .. }) = &folder.previous else { return Ok(None) };
    if before.selection.is_some() {
        return Err(folder.occupied("of `ctprep select`"));
    }
    // These two decide whether a run ends, not what it gives.
    let Options { strict, skip_bad_files, .. } = now.options;
    folder.require_same(
        &Options { strict, skip_bad_files, ..before.options.clone() },
        &now.options,
    )?;
    scan::require_grown(folder, &before.inputs, &now.inputs)?;
    let is_same = before.inputs == now.inputs
        && before.excluded_inputs == now.excluded_inputs
        && now.excluded_inputs.iter().all(|input| input.bytes.is_some())
        && before.options == now.options;
    if is_same { folder.intact(job) } else { Ok(None) }
}

/// Names the filter that took the last posts, and how to loosen it.
fn nothing_kept(corpus: &Corpus) -> Error {
    let Corpus { options, counts: Counts { read, dropped, detected_language, .. }, .. } = corpus;
    let Some(last) = Reason::ALL.into_iter().rfind(|&reason| dropped[reason] > 0) else {
        let skipped = corpus.skipped_files.first().map(|skipped| skipped.cause.clone());
        let other =
            || corpus.understood.first().map(|kind| format!("{} is {}", kind.file, kind.shape));
        let cause = skipped.or_else(other).unwrap_or("the inputs hold no records".into());
        return Error::Input(format!("nothing was kept: {cause}"));
    };
    // A retweet is dropped before the rest of it is read, so damage is found after that.
    let is_damaged = last <= Reason::Retweet && dropped[Reason::Malformed] > 0;
    let last = if is_damaged { Reason::Malformed } else { last };
    // Detection comes after the other filters on a single post.
    let last =
        if *detected_language > 0 && last < Reason::Deleted { Reason::Language } else { last };
    let advice = match last {
        Reason::Malformed => corpus.malformed.first().map(|first| format!("The first is {first}")),
        Reason::Retweet => Some("--keep-retweets keeps them".into()),
        Reason::Language => Some(format!("--lang is {}; `any` keeps all", options.lang.join(","))),
        Reason::Date => Some("See --since and --until; a post with no time is outside".into()),
        Reason::Keyword => Some(format!(
            "--keywords is {}; name your topic's, or pass --no-keywords",
            options.keywords.join(",")
        )),
        Reason::Excluded => Some("They are all in the sets given to --exclude".into()),
        _ => None,
    };
    Error::Input(format!(
        "nothing was kept: the `{}` filter took all that was left. Of {read} records: {dropped}. {}",
        last.name(),
        advice.unwrap_or_default()
    ))
}
