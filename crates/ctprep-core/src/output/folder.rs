//! An output folder while a command holds it.
//!
//! Tasks write under `.work/`. Their results move into the folder only when all are done, so a
//! run that fails leaves what was there, and the next run finds the finished tasks.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::manifest::{self, FORMAT_VERSION, FileEntry, Kind, Manifest};
use super::{PendingFile, Workspace, remove};
use crate::error::{Error, InFile, Result};
use crate::job::Job;

const WORK: &str = ".work";
/// Names our files while there is no manifest to do so.
const JOURNAL: &str = "journal.json";
const DATA_FOLDERS: [&str; 3] = ["train", "dev", "duplicates"];

pub(crate) struct Folder<B> {
    root: PathBuf,
    work: PathBuf,
    kind: Kind,
    /// The finished output that was here when the folder was claimed.
    pub previous: Option<Manifest<B>>,
    ours: BTreeSet<String>,
    created: bool,
    workspace: Option<Workspace>,
    _lock: File,
}

impl<B: Serialize + DeserializeOwned> Folder<B> {
    /// Creates and locks the folder. `loose` names the files we will write beside the manifest.
    pub fn claim(root: &Path, kind: Kind, loose: &[&str]) -> Result<Self> {
        let work = root.join(WORK);
        let created = !root.exists();
        fs::create_dir_all(&work).writing(root)?;
        let lock = File::create(work.join("lock")).writing(root)?;
        // A file system without locks is no reason to refuse the job.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::output(root, "another ctprep is writing here; wait for it"));
        }
        let journal = fs::read(work.join(JOURNAL)).unwrap_or_default();
        let mut ours: BTreeSet<String> = serde_json::from_slice(&journal).unwrap_or_default();
        ours.retain(|path| manifest::stays_inside(path));
        let root = root.to_owned();
        let mut folder =
            Self { root, work, kind, previous: None, ours, created, workspace: None, _lock: lock };
        if folder.root.join(manifest::NAME).exists() {
            let previous = Manifest::load(&folder.root, kind)
                .map_err(|cause| Error::Output(format!("{cause}. Choose another --output")))?;
            folder.ours.extend(previous.files.iter().map(|file| file.path.clone()));
            folder.previous = Some(previous);
        }
        folder.refuse_strangers(loose)?;
        Ok(folder)
    }

    /// Someone else's file must neither be replaced nor pass for one of our parts.
    fn refuse_strangers(&self, loose: &[&str]) -> Result<()> {
        let mut names: Vec<String> = loose.iter().map(|&name| name.to_owned()).collect();
        for data in DATA_FOLDERS {
            let entries = fs::read_dir(self.root.join(data)).into_iter().flatten().flatten();
            let found = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
            names.extend(found.filter(|n| n.starts_with("part-")).map(|n| format!("{data}/{n}")));
        }
        match names.iter().find(|&n| !self.ours.contains(n) && self.root.join(n).exists()) {
            Some(name) => Err(Error::output(
                self.root.join(name),
                "ctprep did not write this file. Move it, or choose another --output",
            )),
            None => Ok(()),
        }
    }

    /// The error for finished output that this run would replace.
    pub fn occupied(&self, why: &str) -> Error {
        let cure = "Pass --overwrite to replace it, or choose another --output";
        Error::output(&self.root, format!("already holds output {why}. {cure}"))
    }

    /// The error for finished output with other options, if they differ.
    pub fn require_same<O: Serialize>(&self, before: &O, now: &O) -> Result<()> {
        let [before, now] = [before, now].map(|o| serde_json::to_value(o).expect("plain data"));
        let mut fields = before.as_object().into_iter().flatten();
        match fields.find(|&(name, value)| now[name] != *value) {
            Some((name, value)) => {
                Err(self.occupied(&format!("made with --{} {value}", name.replace('_', "-"))))
            }
            None => Ok(()),
        }
    }

    /// The finished output, if every file of it is still whole.
    pub fn intact(&mut self, job: &Job) -> Result<Option<Manifest<B>>> {
        let Some(previous) = self.previous.take() else { return Ok(None) };
        let (files, root) = (&previous.files, &self.root);
        job.begin("checking", "B", files.iter().map(|file| file.bytes).sum());
        let whole = job.run(0..files.len(), |n| {
            let is_whole = files[n].verify(root, job).is_ok();
            job.advance(files[n].bytes).map(|()| is_whole)
        })?;
        Ok(whole.iter().all(|&whole| whole).then_some(previous))
    }

    /// The place for work with these dependencies.
    pub fn workspace(&mut self, dependencies: &impl Serialize, job: &Job) -> Result<Workspace> {
        Ok(self.workspace.insert(Workspace::open(&self.work, dependencies, job)?).clone())
    }

    /// Moves `files` from the workspace into place, instead of the previous output.
    pub fn publish(
        mut self,
        work: &Workspace,
        body: B,
        files: Vec<FileEntry>,
    ) -> Result<Manifest<B>> {
        let (kind, ctprep_version) = (self.kind, crate::VERSION.to_owned());
        let manifest =
            Manifest { format_version: FORMAT_VERSION, kind, ctprep_version, body, files };
        // All writing comes first, so that a full disk leaves the previous output whole.
        let json = serde_json::to_string_pretty(&manifest).writing(&self.root)? + "\n";
        PendingFile::put(&work.staged, manifest::NAME, json.as_bytes(), 0)?;
        self.ours.extend(manifest.files.iter().map(|file| file.path.clone()));
        let journal = serde_json::to_vec(&self.ours).writing(&self.work)?;
        PendingFile::put(&self.work, JOURNAL, &journal, 0)?;
        for name in std::iter::once(manifest::NAME).chain(self.ours.iter().map(String::as_str)) {
            // Ours are all files. A damaged list may name a folder that holds the user's.
            Some(self.root.join(name))
                .filter(|path| !path.is_dir())
                .map_or(Ok(()), |p| remove(&p))?;
        }
        for name in manifest.files.iter().map(|file| &*file.path).chain([manifest::NAME]) {
            let path = self.root.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&self.root)).writing(&path)?;
            fs::rename(work.staged.join(name), &path).writing(&path)?;
        }
        work.clear()?;
        fs::remove_file(self.work.join(JOURNAL)).writing(&self.work)?;
        Ok(manifest)
    }
}

impl<B> Drop for Folder<B> {
    /// Leaves no trace unless there is work to take over. `remove_dir` spares what is not empty.
    fn drop(&mut self) {
        self.workspace.iter().for_each(Workspace::tidy);
        let _ = fs::remove_file(self.work.join("lock"));
        let _ = fs::remove_dir(&self.work);
        if self.created {
            let _ = fs::remove_dir(&self.root);
        }
    }
}
