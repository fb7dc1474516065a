//! An output folder while a command holds it.
//!
//! Tasks write under `.work/`. Their results move into the folder only when all are done, so a
//! run that fails leaves what was there, and the next run finds the finished tasks.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::manifest::{self, Kind, Manifest};
use super::store::{Disk, WORK};
use super::{Claim, FileEntry, PendingFile, Workspace, settle};
use crate::error::{Error, InFile, Result};
use crate::job::Job;

pub(crate) struct Folder<B> {
    root: PathBuf,
    kind: Kind,
    /// The finished output that was here when the folder was claimed.
    pub previous: Option<Manifest<B>>,
    workspace: Option<Workspace>,
    claim: Claim,
}

impl<B> Deref for Folder<B> {
    type Target = Claim;

    fn deref(&self) -> &Claim {
        &self.claim
    }
}

impl<B: Serialize + DeserializeOwned> Folder<B> {
    /// Creates and locks the folder. `loose` names the files we will write beside the manifest.
    pub fn claim(root: &Path, kind: Kind, loose: &[&str], overwrite: bool) -> Result<Self> {
        let mut claim = Claim::open(root, Box::new(Disk::lock(root)?), kind, overwrite)?;
        let previous = claim.manifest().map(|text| Manifest::parse(text, root, kind)).transpose();
        let previous =
            previous.map_err(|cause| Error::Output(format!("{cause}. Choose another --output")))?;
        // Someone else's file must neither be replaced nor pass for one of our parts.
        let mut names: Vec<String> = loose.iter().map(|&name| name.to_owned()).collect();
        names.extend(kind.parts(root));
        claim.refuse_strangers(&names)?;
        Ok(Self { root: root.to_owned(), kind, previous, workspace: None, claim })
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
        Ok(self
            .workspace
            .insert(Workspace::open(&self.root.join(WORK), dependencies, job)?)
            .clone())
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
            Manifest { format_version: kind.format_version(), kind, ctprep_version, body, files };
        // All writing comes first, so that a full disk leaves the previous output whole.
        let json = serde_json::to_string_pretty(&manifest).writing(&self.root)? + "\n";
        PendingFile::put(&work.staged, manifest::NAME, json.as_bytes(), 0)?;
        let names: Vec<String> = manifest.files.iter().map(|file| file.path.clone()).collect();
        self.claim.announce(&names)?;
        self.claim.clear()?;
        for name in names.iter().map(String::as_str).chain([manifest::NAME]) {
            settle(&work.staged.join(name), &self.root.join(name))?;
        }
        work.clear()?;
        self.claim.close_journal()?;
        Ok(manifest)
    }
}

/// The way from one folder to another, which holds when both are moved together.
pub(crate) fn relative(from: &Path, to: &Path) -> Option<PathBuf> {
    let (from, to) = (from.canonicalize().ok()?, to.canonicalize().ok()?);
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let up = std::iter::repeat_n("..".as_ref(), from.iter().count() - shared);
    Some(up.chain(to.iter().skip(shared)).collect())
}

impl<B> Drop for Folder<B> {
    fn drop(&mut self) {
        self.workspace.iter().for_each(Workspace::tidy);
    }
}
