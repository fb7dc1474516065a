//! From the names on a command line to a list of files.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::companions::{is_clutter, is_export, is_named_notes, is_no_data};
use crate::error::{Error, InFile, Result};

/// A file to read, and what tells us that it has changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// As the user named it; `-` for standard input.
    pub path: String,
    /// Its size. A pipe has none, and can be read only once.
    pub bytes: Option<u64>,
    /// When it last changed, in microseconds since 1970. Unlike the time of writing, no program can
    /// set this back.
    pub changed: Option<i64>,
    /// It may be notes about the other inputs: it came with their folder, or is named so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub beside_exports: bool,
}

/// Whether `folder` holds a corpus.
fn is_corpus(folder: &Path) -> bool {
    #[derive(Deserialize)]
    struct Header {
        kind: String,
        ctprep_version: Option<String>,
    }
    let text = fs::read(folder.join("manifest.json")).unwrap_or_default();
    serde_json::from_slice(&text)
        .is_ok_and(|header: Header| header.kind == "corpus" && header.ctprep_version.is_some())
}

/// The files that `names` stand for, each once. A folder gives its files in order of name, except
/// those under `output`. A corpus gives those of `train/` and `dev/`.
pub fn list(names: &[PathBuf], output: Option<&Path>) -> Result<Vec<Input>> {
    let output = output.and_then(|output| output.canonicalize().ok());
    let (mut inputs, mut seen) = (Vec::new(), HashSet::new());
    for name in names {
        if name.as_os_str() == "-" {
            if seen.insert(name.clone()) {
                inputs.push(Input {
                    path: "-".into(),
                    bytes: None,
                    changed: None,
                    beside_exports: false,
                });
            }
            continue;
        }
        fs::metadata(name).reading(name)?;
        let mut corpora = HashSet::new();
        let is_data = |entry: &walkdir::DirEntry| {
            if entry.file_type().is_dir() && is_corpus(entry.path()) {
                corpora.insert(entry.path().to_owned());
            }
            if entry.path().parent().is_some_and(|folder| corpora.contains(folder)) {
                return entry.file_name() == "train" || entry.file_name() == "dev";
            }
            let is_output =
                || entry.file_type().is_dir() && entry.path().canonicalize().ok() == output;
            let name = entry.file_name().to_string_lossy();
            let is_other = is_clutter(&name) || !entry.file_type().is_dir() && is_no_data(&name);
            entry.depth() == 0 || !is_other && !is_output()
        };
        let walk = walkdir::WalkDir::new(name).follow_links(true).sort_by_file_name();
        let (mut found, first) = (false, inputs.len());
        for entry in walk.into_iter().filter_entry(is_data) {
            let entry = entry.reading(name)?;
            if !entry.file_type().is_dir() {
                found = true;
                if seen.insert(entry.path().canonicalize().unwrap_or_else(|_| entry.path().into()))
                {
                    inputs.push(describe(entry.path())?);
                }
            }
        }
        if !found {
            return Err(Error::input(name, "the folder holds no files of posts"));
        }
        if inputs[first..].iter().any(|input| is_export(&input.path)) {
            inputs[first..].iter_mut().for_each(|i| i.beside_exports = !is_export(&i.path));
        }
    }
    if inputs.iter().any(|input| !is_named_notes(&input.path)) {
        inputs.iter_mut().for_each(|input| input.beside_exports |= is_named_notes(&input.path));
    }
    Ok(inputs)
}

/// One file as it is now.
pub(crate) fn describe(path: &Path) -> Result<Input> {
    let metadata = Some(fs::metadata(path).reading(path)?).filter(fs::Metadata::is_file);
    // `./a` and `a` are one name, but `./-` is a file and `-` is not.
    let tidy: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    let tidy = if tidy == Path::new("-") { path } else { &tidy };
    let name =
        tidy.to_str().ok_or_else(|| Error::input(path, "the name is not UTF-8; rename it"))?;
    Ok(Input {
        path: name.to_owned(),
        beside_exports: false,
        bytes: metadata.as_ref().map(fs::Metadata::len),
        changed: metadata
            .map(|metadata| metadata.ctime() * 1_000_000 + metadata.ctime_nsec() / 1000),
    })
}
