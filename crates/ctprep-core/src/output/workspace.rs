//! Where the tasks of one run write.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::error::{InFile, Result};
use crate::file::{PARTIAL, fingerprint};
use crate::job::Job;

/// Three folders, for work with one set of dependencies. Each appears with its first file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Workspace {
    /// Finished data files, until all are there.
    pub staged: PathBuf,
    /// What a later run can use.
    pub kept: PathBuf,
    /// What only this run needs.
    pub temp: PathBuf,
    /// The folders that hold these, one or two.
    homes: Vec<PathBuf>,
}

impl Workspace {
    /// Deletes all other work in `work`, an older release's included, and every unfinished file.
    pub(super) fn open(work: &Path, dependencies: &impl Serialize, job: &Job) -> Result<Self> {
        let name = fingerprint(&(crate::VERSION, dependencies));
        let mut homes = vec![work.join(&name)];
        if let Some(shared) = &job.resources.temp_dir {
            let owner = fingerprint(&work.canonicalize().writing(work)?.as_os_str().as_bytes());
            homes.push(shared.join(format!("ctprep-{owner}")).join(&name));
        }
        for home in homes.iter().rev() {
            fs::create_dir_all(home).writing(home)?;
            let others = home.parent().into_iter().flat_map(workspaces);
            others.filter(|other| other != home).try_for_each(|other| remove(&other))?;
            files(home).filter(|file| is_partial(file)).try_for_each(|file| remove(&file))?;
        }
        let [staged, kept] = ["staged", "kept"].map(|folder| homes[0].join(folder));
        Ok(Self { staged, kept, temp: homes[homes.len() - 1].join("temp"), homes })
    }

    /// Deletes all but what is kept.
    pub fn clear(&self) -> Result<()> {
        remove(&self.staged).and_then(|()| remove(&self.temp))
    }

    /// Deletes the folders that hold nothing to resume.
    pub(super) fn tidy(&self) {
        for home in self.homes.iter().filter(|home| files(home).all(|file| is_partial(&file))) {
            let _ = remove(home);
            let _ = home.parent().map(fs::remove_dir);
        }
    }
}

fn workspaces(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_fingerprint = |name: &str| name.len() == 16 && u64::from_str_radix(name, 16).is_ok();
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let ours = entries.filter(move |entry| entry.file_name().to_str().is_some_and(is_fingerprint));
    ours.map(|entry| entry.path())
}

/// The files in and below `folder`, if it is there.
pub(crate) fn files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

fn is_partial(file: &Path) -> bool {
    file.as_os_str().as_bytes().ends_with(PARTIAL.as_bytes())
}

/// Deletes a file or a folder, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        result => result.writing(path),
    }
}
