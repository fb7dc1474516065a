//! `select`: from a corpus to a smaller one, of the posts that are most like a table's.
//!
//! `tables` reads the table and the texts to leave out. `terms` weighs each word and word pair by
//! how much more often the table has it than the corpus. The tasks in `score` give each post the
//! sum of its weights, and those in `copy` write the posts above the cut.

mod copy;
mod score;
mod source;
mod tables;
mod terms;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use copy::Copying;
pub(crate) use score::Scoring;

use super::{Corpus, Counts, Statistics, post_files};
use crate::dedup::Banding;
use crate::error::{Error, Result, require};
use crate::job::Job;
use crate::output::{Folder, Kind, Manifest, fingerprint};
use crate::read;
use source::Source;
use tables::Table;

/// Everything that decides the bytes of a selection, besides the corpus.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Tables whose texts show what is wanted.
    pub like: Vec<String>,
    /// How many posts to take from the corpus.
    pub n: u64,
    /// Leave the texts of `like` out of the result.
    pub without_table: bool,
    /// Where the text is in `like`.
    pub text_column: Option<String>,
    /// The encoding of `like`, if it is not UTF-8.
    pub encoding: Option<String>,
    /// Evaluation sets whose texts must not be in the result.
    pub exclude: Vec<String>,
    /// Where the text is in those.
    pub exclude_text_column: Option<String>,
    /// The encoding of those, if it is not UTF-8.
    pub exclude_encoding: Option<String>,
}

/// Raw texts that the caller holds, which count as if they were in the files of those options.
#[derive(Debug, Default)]
pub struct Given {
    /// See [`Options::like`].
    pub like: Vec<String>,
    /// See [`Options::exclude`].
    pub exclude: Vec<String>,
}

/// How a corpus was selected from another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    /// The options used.
    pub options: Options,
    /// The other corpus, as it was named.
    pub corpus: String,
    /// A hash of its posts and of all texts that they were compared with.
    pub fingerprint: String,
    /// Its posts.
    pub posts: u64,
    /// Those left out because they resemble an evaluation text.
    pub excluded: u64,
    /// Those left out because they resemble a text of the table.
    pub in_table: u64,
    /// Those taken.
    pub chosen: u64,
    /// The table's texts that resemble neither an earlier one nor an evaluation text.
    pub table_texts: u64,
}

/// Writes the posts of `corpus` that are most like the table to `output`, as a corpus.
pub fn select(
    corpus: &Path,
    output: &Path,
    (options, given): (&Options, &Given),
    overwrite: bool,
    job: &Job,
) -> Result<Manifest<Corpus>> {
    require(options.n > 0, "-n must be 1 or more")?;
    require(!(options.like.is_empty() && given.like.is_empty()), "name a table with --like")?;
    let Manifest { body: from, files, .. } = Manifest::<Corpus>::load(corpus, Kind::Corpus)?;
    let (normalizer, banding) = (from.normalizer, Banding::new(from.options.near_threshold)?);
    let source = Source { folder: corpus.to_owned(), files: post_files(files), normalizer };

    let list = |names: &[String]| {
        read::list(&names.iter().map(PathBuf::from).collect::<Vec<_>>(), Some(output))
    };
    let (inputs, excluded_inputs) = (list(&options.like)?, list(&options.exclude)?);
    let mut like = Table::like(&inputs, &given.like, options, normalizer, job)?;
    let exclude = Table::exclude(&excluded_inputs, &given.exclude, options, normalizer, job)?;
    let fingerprint = fingerprint(&(&source.files, normalizer, &like.rows, &exclude.rows));

    let mut folder = Folder::<Corpus>::claim(output, Kind::Corpus, &[], overwrite)?;
    let tables = inputs.iter().chain(&excluded_inputs).map(|input| PathBuf::from(&input.path));
    folder.refuse_inputs(tables.chain(source.files.iter().map(|file| corpus.join(&file.path))))?;
    if let Some(Manifest { body: before, .. }) = folder.previous.as_ref().filter(|_| !overwrite) {
        let before = before.selection.as_ref().ok_or_else(|| folder.occupied("of build-corpus"))?;
        // A table counts by its texts, wherever it lies.
        let Options { n, without_table, .. } = before.options;
        if n != options.n {
            return Err(folder.occupied(&format!("made with -n {n}")));
        }
        folder.require_same(&Options { without_table, ..options.clone() }, options)?;
        if before.fingerprint != fingerprint {
            return Err(folder.occupied("made from another corpus or other tables"));
        }
        if let Some(finished) = folder.intact(job)? {
            return Ok(finished);
        }
    }
    let work = folder.workspace(&(&fingerprint, options.n, options.without_table), job)?;

    let scoring = Scoring { source, banding, temp: work.temp.clone() };
    scoring.prepare(&mut like, &exclude, job)?;
    let posts = scoring.source.files.iter().map(|file| file.rows).sum();
    job.begin("scoring", "posts", posts);
    job.dispatch(&scoring, scoring.source.files.len(), &work.temp)?;
    let cut = scoring.cut(options.n, job)?;
    let selection = Selection {
        options: options.clone(),
        corpus: corpus.display().to_string(),
        fingerprint,
        posts,
        excluded: cut.excluded,
        in_table: cut.in_table,
        chosen: cut.chosen(),
        table_texts: like.rows.len() as u64,
    };
    let own = if options.without_table { &[] } else { &like.rows[..] };
    if selection.chosen == 0 && own.is_empty() {
        work.clear()?;
        return Err(Error::input(corpus, "every post is in the table or in a set to --exclude"));
    }

    job.begin("writing", "posts", selection.chosen);
    let copying = Copying::new(scoring, cut, from.options.dev_fraction, work.staged.clone());
    let mut parts = job.dispatch(&copying, copying.parts.len(), &work.temp)?;
    parts.extend(copying.write_table(own)?);
    let (mut counts, mut statistics) = (Counts::default(), Statistics::default());
    let mut files = Vec::new();
    for ([train, dev], spread) in parts {
        (counts.train, counts.dev) = (counts.train + train.rows, counts.dev + dev.rows);
        statistics.add(spread);
        files.extend([train, dev]);
    }
    (counts.read, counts.kept) = (counts.train + counts.dev, counts.train + counts.dev);
    files.sort_by(|a, b| a.path.cmp(&b.path));
    let selected = Corpus {
        inputs,
        excluded_inputs,
        understood: like.understood,
        excluded_understood: exclude.understood,
        counts,
        statistics,
        malformed: [like.malformed, exclude.malformed].concat(),
        skipped_files: Vec::new(),
        selection: Some(selection),
        ..from
    };
    folder.publish(&work, selected, files)
}
