//! The rules of every output folder: one command writes at a time, it replaces and deletes only
//! what ctprep wrote, and whatever it leaves can be taken up again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Store;
use super::manifest::{Kind, NAME, check_header, stays_inside};
use crate::error::{Error, InFile, Result};

/// Names our files from before they appear until a manifest does so.
const JOURNAL: &str = ".work/journal.json";
/// The manifest of a folder that is written bit by bit, in case that one is lost.
const SPARE: &str = ".work/spare.json";

/// An output folder while a command holds it.
pub struct Claim {
    root: PathBuf,
    store: Box<dyn Store>,
    manifest: Option<String>,
    ours: BTreeSet<String>,
    /// The manifest is empty, so nothing says which files are ours.
    is_unlisted: bool,
    overwrite: bool,
}

#[derive(Deserialize)]
struct Listing {
    files: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    path: String,
}

impl Claim {
    /// Takes over the folder `root`, unless it holds the output of another kind of command.
    pub fn open(root: &Path, store: Box<dyn Store>, kind: Kind, overwrite: bool) -> Result<Self> {
        let text = |name| {
            let bytes = store.read(name)?;
            Ok::<_, Error>(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
        };
        let mut ours: BTreeSet<String> =
            serde_json::from_str(&text(JOURNAL)?.unwrap_or_default()).unwrap_or_default();
        let mut manifest = text(NAME)?;
        // A power cut can leave a file with no bytes, or with zeros in their place.
        let is_empty = manifest.as_ref().is_some_and(|text| text.bytes().all(|byte| byte == 0));
        if is_empty {
            manifest = text(SPARE)?;
        }
        if let Some(text) = &manifest {
            let path = root.join(NAME);
            let listing = check_header(text, kind, &path)
                .and_then(|()| serde_json::from_str::<Listing>(text).reading(&path))
                .map_err(|cause| Error::Output(format!("{cause}. Choose another --output")))?;
            ours.extend(listing.files.into_iter().map(|file| file.path));
            if is_empty {
                store.write(NAME, text.as_bytes())?;
            }
        }
        ours.retain(|name| stays_inside(name));
        let is_unlisted = is_empty && manifest.is_none();
        Ok(Self { root: root.to_owned(), store, manifest, ours, is_unlisted, overwrite })
    }

    /// The manifest that was here.
    pub fn manifest(&self) -> Option<&str> {
        self.manifest.as_deref()
    }

    /// The error for output that this run would replace.
    pub fn occupied(&self, why: &str) -> Error {
        let cure = "Pass --overwrite to replace it, or choose another --output";
        Error::output(&self.root, format!("already holds output {why}. {cure}"))
    }

    /// Fails unless the output that is here was made with the options that `now` has.
    pub fn require_same<O: Serialize>(&self, before: &O, now: &O) -> Result<()> {
        let [before, now] = [before, now].map(|o| serde_json::to_value(o).expect("plain data"));
        let mut fields = now.as_object().into_iter().flatten();
        match fields.find(|&(name, value)| before[name] != *value) {
            Some((name, _)) => {
                let flag = name.replace('_', "-");
                Err(self.occupied(&format!("made with --{flag} {}", before[name])))
            }
            None => Ok(()),
        }
    }

    /// Fails if one of `names` is someone else's file.
    pub fn refuse_strangers(&mut self, names: &[String]) -> Result<()> {
        for name in names {
            if self.ours.contains(name) || !self.store.exists(name)? {
                continue;
            }
            if !self.is_unlisted {
                let cause = "ctprep did not write this file. Move it, or choose another --output";
                return Err(Error::output(self.root.join(name), cause));
            }
            if !self.overwrite {
                return Err(self.occupied("whose manifest.json is empty"));
            }
            self.ours.insert(name.clone());
        }
        Ok(())
    }

    /// Fails if one of `inputs` is a file of ours or a subfolder with one, which `clear` would take.
    pub fn refuse_inputs<P: AsRef<Path>>(&self, inputs: impl IntoIterator<Item = P>) -> Result<()> {
        let resolved = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let root = resolved(&self.root);
        for input in inputs.into_iter().take_while(|_| !self.ours.is_empty()) {
            let path = resolved(input.as_ref());
            let inner = path.strip_prefix(&root).ok().filter(|inner| !inner.as_os_str().is_empty());
            if inner.is_some_and(|inner| self.ours.iter().any(|n| Path::new(n).starts_with(inner)))
            {
                let cause = "this run reads it, and would delete it. Choose another --output";
                return Err(Error::output(input, cause));
            }
        }
        Ok(())
    }

    /// Takes `names` for ours in place of what the manifest says.
    pub fn correct(&mut self, names: Vec<String>) {
        self.ours = names.into_iter().filter(|name| stays_inside(name)).collect();
    }

    /// Makes `names` ours, also for a later run if this one ends before its manifest says so.
    pub(super) fn announce(&mut self, names: &[String]) -> Result<()> {
        self.ours.extend(names.iter().filter(|name| stays_inside(name)).cloned());
        self.store.write(JOURNAL, &serde_json::to_vec(&self.ours).expect("plain data"))
    }

    /// Writes one file, unless someone else's has that name.
    pub fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        if !self.ours.contains(name) {
            let names = [name.to_owned()];
            self.refuse_strangers(&names).and_then(|()| self.announce(&names))?;
        }
        self.store.write(name, bytes)
    }

    /// Replaces the manifest, and then deletes the files of ours that it does not list.
    pub fn commit(&mut self, manifest: &str) -> Result<()> {
        let listing: Listing = serde_json::from_str(manifest).writing(self.root.join(NAME))?;
        let listed: BTreeSet<String> = listing.files.into_iter().map(|file| file.path).collect();
        if !self.ours.is_subset(&listed) {
            self.announce(&[])?;
        }
        [SPARE, NAME].iter().try_for_each(|name| self.store.write(name, manifest.as_bytes()))?;
        self.ours.difference(&listed).try_for_each(|name| self.store.remove(name))?;
        self.ours = listed;
        self.close_journal()
    }

    /// Deletes the manifest and every file of ours, which the journal must name.
    pub(super) fn clear(&self) -> Result<()> {
        let mut names = std::iter::once(NAME).chain(self.ours.iter().map(String::as_str));
        names.try_for_each(|name| self.store.remove(name))
    }

    /// For when the manifest lists every file of ours.
    pub(super) fn close_journal(&self) -> Result<()> {
        self.store.remove(JOURNAL)
    }
}
