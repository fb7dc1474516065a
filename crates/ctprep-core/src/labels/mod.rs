//! `label`: from raw archives to Parquet files with a student's answer for every post.
//!
//! A [`crate::scan`] of each input (`predict`) spills the probabilities of the posts that pass the
//! `gate`, and a `cache` spares it the texts that repeat. The tasks in `write` then make rows of
//! the posts that no notice deletes. [`Texts`] leads from rows back to their posts.

mod cache;
mod gate;
mod options;
mod predict;
mod texts;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use options::Options;
pub(crate) use predict::Predicting;
pub use texts::Texts;
pub(crate) use write::Tabulating;

use crate::corpus::Corpus;
use crate::error::{Error, Result, require};
use crate::filter::{Drops, Reason};
use crate::job::Job;
use crate::output::{Folder, Kind, Manifest, relative, remove};
use crate::read::{self, Input, KeptSearch, Malformed, Understood, kept_heading};
use crate::scan::{self, Deletes, PartSize, Role, Scan, SkippedFile};
use crate::student::{Classes, Student};

/// Rows are small, and a few large files are read faster than many small ones.
const PART: PartSize = PartSize { posts: 1 << 20, bytes: 1 << 28 };

/// What the manifest of a folder of labels says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Labels {
    /// The options used.
    pub options: Options,
    /// The model that gave the labels.
    pub student: StudentNote,
    /// The files read.
    pub inputs: Vec<Input>,
    /// How many rows each of those gave.
    pub input_rows: Vec<u64>,
    /// The way from the labels to the folder in which the paths of the inputs start.
    pub started_in: PathBuf,
    /// What each kind of input was read as.
    pub understood: Vec<Understood>,
    /// What became of the records.
    pub counts: Counts,
    /// The first malformed records.
    pub malformed: Vec<Malformed>,
    /// The files that `skip_bad_files` left out. Nothing of them is counted.
    pub skipped_files: Vec<SkippedFile>,
}

/// Which student a folder of labels came from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StudentNote {
    /// Its folder, as it was named.
    pub path: String,
    /// A hash of all that decides its answers.
    pub fingerprint: String,
    /// Its labels, and how they are chosen.
    #[serde(flatten)]
    pub classes: Classes,
}

/// The funnel. `read` is `kept` plus all of `dropped`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts {
    /// Records in the inputs.
    pub read: u64,
    /// Posts that have a row.
    pub kept: u64,
    /// Records that have none, by reason.
    pub dropped: Drops,
    /// Those dropped for their language that had no language field, and were judged by their words.
    pub detected_language: u64,
    /// Retweets whose record has only the start of the original's text.
    pub cut_retweets: u64,
    /// The rows with each label, by its name.
    pub labels: serde_json::Map<String, serde_json::Value>,
    /// Inputs whose scan was taken over from an earlier run.
    pub tasks_reused: u64,
}

/// Writes the labels of `inputs` to `output`, or finishes an earlier run that set out to.
pub fn label(
    inputs: &[PathBuf],
    output: &Path,
    student: &Arc<Student>,
    options: &Options,
    overwrite: bool,
    job: &Job,
) -> Result<Manifest<Labels>> {
    require(!inputs.is_empty(), "name at least one input")?;
    options.filter()?;
    let inputs = read::list(inputs, Some(output))?;
    scan::refuse_pipes(&inputs, job)?;
    refuse_other_styles(&inputs, student)?;
    KeptSearch::start(&options.keep_column, &inputs, &options.read)?;
    let note = StudentNote {
        path: student.path().display().to_string(),
        fingerprint: student.fingerprint().to_owned(),
        classes: student.classes().clone(),
    };
    let mut folder = Folder::<Labels>::claim(output, Kind::Labels, &[], overwrite)?;
    folder.refuse_inputs(inputs.iter().map(|input| &input.path))?;
    if !overwrite && let Some(finished) = finished(&mut folder, &inputs, options, &note, job)? {
        return Ok(finished);
    }
    // A scan that finished is the same with or without leave to skip others.
    let dependencies = (Options { skip_bad_files: false, ..options.clone() }, &note.fingerprint);
    let work = folder.workspace(&dependencies, job)?;
    work.clear()?;

    let scan = Scan {
        inputs: inputs.iter().map(|input| (input.clone(), Role::Posts)).collect(),
        strict: options.strict,
        skip_bad_files: options.skip_bad_files,
        // As in every other table of results, so that they can be joined.
        keep_row_numbers: inputs.len() == 1,
        work: work.clone(),
    };
    let predicting =
        Predicting { scan, options: options.clone(), note, student: Some(student.clone()) };
    let found = predicting.scan.take(&predicting, PART, job)?;
    let (note, tally) = (predicting.note, found.tally);
    let deletes = Deletes::run(found.layout, work.temp.clone(), job)?;
    let input_rows = deletes.survivors(&found.posts)?;
    let (posts, kept, mut dropped) =
        (deletes.layout.posts(), input_rows.iter().sum(), tally.dropped);
    dropped[Reason::Deleted] += u64::from(posts) - kept;
    if kept == 0 {
        work.clear().and_then(|()| remove(&work.kept))?;
        return Err(nothing_to_label(tally.read, dropped, &tally.malformed, &found.skipped_files));
    }

    job.begin("writing", "posts", posts.into());
    let (parts, classes) = (deletes.layout.parts.len(), note.classes.clone());
    let headings = options.keep_column.iter().map(|name| kept_heading(name)).collect();
    let tabulating = Tabulating { deletes, classes, kept: headings, staged: work.staged.clone() };
    let parts = job.dispatch(&tabulating, parts, &work.temp)?;
    // A pipe could not be searched beforehand.
    let is_absent = |&(column, _): &(usize, _)| !parts.iter().any(|part| part.met[column]);
    if inputs.iter().any(|input| input.bytes.is_none())
        && let Some((_, name)) = options.keep_column.iter().enumerate().find(is_absent)
    {
        work.clear()?;
        return Err(Error::Option(format!("--keep-column {name}: no input has such a column")));
    }
    let total = |(number, label): (usize, &String)| {
        (label.clone(), parts.iter().map(|part| part.counts[number]).sum::<u64>().into())
    };
    let counts = Counts {
        read: tally.read,
        kept,
        dropped,
        detected_language: tally.detected_language,
        cut_retweets: tally.cut_retweets,
        labels: note.classes.labels.iter().enumerate().map(total).collect(),
        tasks_reused: found.reused,
    };
    let labels = Labels {
        options: options.clone(),
        student: note,
        inputs,
        input_rows,
        started_in: relative(output, Path::new(".")).unwrap_or_default(),
        understood: tally.understood,
        counts,
        malformed: tally.malformed,
        skipped_files: found.skipped_files,
    };
    folder.publish(&work, labels, parts.into_iter().map(|part| part.file).collect())
}

/// The labels in `folder` if they are already those asked for. Fails if making these would lose
/// rows of those.
fn finished(
    folder: &mut Folder<Labels>,
    inputs: &[Input],
    options: &Options,
    student: &StudentNote,
    job: &Job,
) -> Result<Option<Manifest<Labels>>> {
    let Some(Manifest { body: before, .. }) = &folder.previous else { return Ok(None) };
    // These two decide whether a run ends, not what it gives.
    let Options { strict, skip_bad_files, .. } = *options;
    folder.require_same(&Options { strict, skip_bad_files, ..before.options.clone() }, options)?;
    if before.student.fingerprint != student.fingerprint {
        return Err(folder.occupied("made with another student"));
    }
    scan::require_grown(folder, &before.inputs, inputs)?;
    if before.inputs == inputs && before.options == *options {
        folder.intact(job)
    } else {
        Ok(None)
    }
}

/// A corpus has lost what the student's own text rules would have kept.
fn refuse_other_styles(inputs: &[Input], student: &Student) -> Result<()> {
    let mut folders: Vec<&Path> =
        inputs.iter().filter_map(|input| Path::new(&input.path).parent()).collect();
    folders.dedup();
    for folder in folders.into_iter().filter(|f| f.ends_with("train") || f.ends_with("dev")) {
        let corpus = folder.parent().unwrap_or(folder);
        let Ok(Manifest { body, .. }) = Manifest::<Corpus>::load(corpus, Kind::Corpus) else {
            continue;
        };
        let (own, theirs) = (student.normalizer(), body.normalizer);
        if own.style != theirs.style || own.cased && !theirs.cased {
            let cased = if own.cased { " --cased" } else { "" };
            let cause = format!(
                "this corpus is not written as the student's posts were. Label the archive itself, \
                 or build the corpus with --style {}{cased}",
                own.style
            );
            return Err(Error::input(corpus, cause));
        }
    }
    Ok(())
}

fn nothing_to_label(
    read: u64,
    dropped: Drops,
    malformed: &[Malformed],
    skipped: &[SkippedFile],
) -> Error {
    let first = malformed.first().map(Malformed::to_string);
    let fault = first.or_else(|| skipped.first().map(|file| file.cause.clone()));
    let fault = fault.map(|fault| format!(". The first fault is {fault}")).unwrap_or_default();
    Error::Input(match read {
        0 => format!("nothing was labelled: the inputs hold no records{fault}"),
        _ => format!("nothing was labelled. Of {read} records: {dropped}{fault}"),
    })
}
