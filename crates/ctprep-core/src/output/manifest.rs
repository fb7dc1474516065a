//! `manifest.json`: what an output folder holds and how it was made.

use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::error::{Error, InFile, Result};
use crate::file::{FileEntry, spell};
use crate::job::Job;

pub(crate) const NAME: &str = "manifest.json";

/// Which command wrote a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// From `build-corpus`.
    Corpus,
    /// From `make-instances`.
    Instances,
    /// From `label`.
    Labels,
    /// From `trainer.pretrain`.
    Pretrain,
    /// From `trainer.finetune`.
    Finetune,
    /// From `trainer.evaluate`.
    Evaluate,
    /// From `trainer.stress`.
    Stress,
    /// From `trainer.distil`.
    Distil,
    /// From `trainer.relabel`.
    Relabel,
    /// From `trends`.
    Trends,
}

impl Kind {
    fn command(self) -> &'static str {
        match self {
            Self::Corpus => "ctprep build-corpus",
            Self::Instances => "ctprep make-instances",
            Self::Labels => "ctprep label",
            Self::Pretrain => "trainer.pretrain",
            Self::Finetune => "trainer.finetune",
            Self::Evaluate => "trainer.evaluate",
            Self::Stress => "trainer.stress",
            Self::Distil => "trainer.distil",
            Self::Relabel => "trainer.relabel",
            Self::Trends => "ctprep trends",
        }
    }

    /// The files in `root` that a reader would take for parts of such a folder.
    pub(crate) fn parts(self, root: &Path) -> Vec<String> {
        let folders: &[&str] = match self {
            Self::Corpus | Self::Instances => &["train/", "dev/", "duplicates/"],
            Self::Labels => &[""],
            _ => &[],
        };
        let mut parts = Vec::new();
        for folder in folders {
            let entries = fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
            let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
            parts.extend(names.filter(|n| n.starts_with("part-")).map(|n| format!("{folder}{n}")));
        }
        parts
    }

    /// The layout in which this release writes such a folder.
    pub fn format_version(self) -> u32 {
        match self {
            Self::Pretrain | Self::Finetune => 2,
            _ => 1,
        }
    }
}

/// The hash of `bytes`, which come from `path`.
pub(super) fn hash(bytes: impl Read, path: &Path, job: &Job) -> Result<u128> {
    let (mut hash, mut bytes) = (Xxh3Default::new(), io::BufReader::with_capacity(1 << 17, bytes));
    while io::copy(&mut bytes.by_ref().take(1 << 24), &mut hash).reading(path)? > 0 {
        job.check()?;
    }
    Ok(hash.digest128())
}

impl FileEntry {
    /// Fails unless the file in `folder` is the one described.
    pub fn verify(&self, folder: &Path, job: &Job) -> Result<()> {
        let path = folder.join(&self.path);
        if spell(hash(fs::File::open(&path).reading(&path)?, &path, job)?) == self.checksum {
            return Ok(());
        }
        Err(Error::input(path, "the file differs from its checksum in manifest.json"))
    }
}

/// A manifest: the fields that all have, around the `body` of its kind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest<B> {
    /// See [`Kind::format_version`].
    pub format_version: u32,
    /// The command that wrote it.
    pub kind: Kind,
    /// The release that wrote it.
    pub ctprep_version: String,
    /// Options, inputs and counts.
    #[serde(flatten)]
    pub body: B,
    /// Every other file that ctprep wrote in the folder.
    pub files: Vec<FileEntry>,
}

/// Fails unless `text` is a manifest of this kind that this release can read.
pub fn check_header(text: &str, kind: Kind, place: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Header {
        format_version: u32,
        kind: Kind,
    }
    let cause = match serde_json::from_str::<Header>(text) {
        Err(cause) => format!("not a manifest of `{}` ({cause})", kind.command()),
        Ok(header) if header.kind != kind => {
            format!("written by `{}`, not by `{}`", header.kind.command(), kind.command())
        }
        Ok(header) if header.format_version > kind.format_version() => {
            format!("format version {} needs a newer ctprep", header.format_version)
        }
        Ok(_) => return Ok(()),
    };
    Err(Error::input(place, cause))
}

impl<B: DeserializeOwned> Manifest<B> {
    /// Reads the manifest of a finished folder.
    pub fn load(folder: &Path, kind: Kind) -> Result<Self> {
        let path = folder.join(NAME);
        let text = fs::read_to_string(&path).map_err(|cause| {
            Error::input(&path, format!("{cause}. Run `{}` first", kind.command()))
        })?;
        Self::parse(&text, folder, kind)
    }

    pub(super) fn parse(text: &str, folder: &Path, kind: Kind) -> Result<Self> {
        let path = folder.join(NAME);
        check_header(text, kind, &path)?;
        let manifest: Self = serde_json::from_str(text).reading(&path)?;
        match manifest.files.iter().find(|file| !stays_inside(&file.path)) {
            Some(file) => Err(Error::input(path, format!("{} is outside the folder", file.path))),
            None => Ok(manifest),
        }
    }
}

pub(crate) fn stays_inside(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}
