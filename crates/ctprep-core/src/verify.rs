//! Checks a finished folder, and reads samples of its instances.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, InFile, Result};
use crate::instances::{Instances, SPLITS, SplitCounts};
use crate::job::Job;
use crate::output::{FileEntry, Kind, MANIFEST, Manifest, check_header, stays_inside};
use crate::shards::{Instance, ShardReader};
use crate::text::vocabulary::Vocabulary;

/// What was checked, and what is wrong.
#[derive(Debug, Default, Serialize)]
pub struct Findings {
    /// Files compared with their checksums.
    pub files: usize,
    /// Instances whose invariants hold.
    pub instances: u64,
    /// One line for each fault.
    pub faults: Vec<String>,
}

/// What the manifests of all commands have, the trainer's included.
#[derive(Deserialize)]
struct Listing {
    kind: String,
    complete: Option<bool>,
    files: Vec<FileEntry>,
}

/// Compares every file with the manifest, and checks every instance of a shard.
pub fn verify(folder: &Path, job: &Job) -> Result<Findings> {
    let path = folder.join(MANIFEST);
    let text = fs::read_to_string(&path).reading(&path)?;
    let Listing { kind, complete, files } = serde_json::from_str(&text).reading(&path)?;
    let kind = serde_json::from_value::<Kind>(kind.into()).ok();
    kind.map(|kind| check_header(&text, kind, &path)).transpose()?;
    if complete == Some(false) || !files.iter().all(|file| stays_inside(&file.path)) {
        return Err(Error::input(
            path,
            "the run has not finished, or lists files outside its folder",
        ));
    }
    let shards = (kind == Some(Kind::Instances)).then(|| Shards::open(folder, job)).transpose()?;

    job.begin("checking", "B", files.iter().map(|file| file.bytes).sum());
    let outcomes = job.run(0..files.len(), |number| {
        let (file, mut counts) = (&files[number], SplitCounts::default());
        let split = SPLITS.iter().position(|split| Path::new(&file.path).starts_with(split));
        let checked = file.verify(folder, job).and_then(|()| {
            let Some(shards) = shards.as_ref().filter(|_| split.is_some()) else { return Ok(()) };
            let _lease = job.budget.lease(file.bytes);
            shards.reader()?.for_each(&folder.join(&file.path), |instance| {
                counts.count(instance, shards.vocabulary.specials());
                job.check().is_ok()
            })
        });
        job.advance(file.bytes).map(|()| checked.map(|()| (split, counts)))
    })?;

    let (mut faults, mut totals) = (Vec::new(), [SplitCounts::default(); 2]);
    for outcome in outcomes {
        match outcome {
            Ok((split, counts)) => totals[split.unwrap_or(0)].add(counts),
            Err(fault) => faults.push(fault.to_string()),
        }
    }
    if let Some(counts) =
        shards.map(|shards| shards.manifest.body.counts).filter(|_| faults.is_empty())
        && [counts.train, counts.dev].map(|counts| SplitCounts { posts: 0, ..counts }) != totals
    {
        faults.push(format!("{}: its counts are not those of the shards", path.display()));
    }
    // A reader that takes every file of a subfolder would take a stray one too.
    for name in kind.iter().flat_map(|kind| kind.parts(folder)) {
        if !files.iter().any(|file| file.path == name) {
            faults.push(format!("{}: not in manifest.json", folder.join(name).display()));
        }
    }
    let instances = totals.iter().map(|counts| counts.instances).sum();
    Ok(Findings { files: files.len(), instances, faults })
}

/// An instance in words.
#[derive(Debug, Serialize)]
pub struct Sample {
    /// The tokens after masking.
    pub tokens: Vec<String>,
    /// Each position to predict, with the token that was there.
    pub masks: Vec<(u32, String)>,
    /// Whether the second segment is from another post.
    pub random_next: bool,
}

/// The first `count` instances of `train/`, which are a random sample.
pub fn samples(folder: &Path, count: usize, job: &Job) -> Result<Vec<Sample>> {
    let (shards, mut found) = (Shards::open(folder, job)?, Vec::new());
    let token = |&id: &u32| shards.vocabulary.tokens()[id as usize].clone();
    for file in
        shards.manifest.files.iter().filter(|file| Path::new(&file.path).starts_with(SPLITS[0]))
    {
        if found.len() < count {
            file.verify(folder, job)?;
            shards.reader()?.for_each(
                &folder.join(&file.path),
                |Instance { tokens, masks, random_next, .. }| {
                    let masks = masks.iter().map(|[at, id]| (*at, token(id))).collect();
                    found.push(Sample {
                        tokens: tokens.iter().map(token).collect(),
                        masks,
                        random_next,
                    });
                    found.len() < count
                },
            )?;
        }
    }
    Ok(found)
}

struct Shards {
    manifest: Manifest<Instances>,
    vocabulary: Vocabulary,
}

impl Shards {
    fn open(folder: &Path, job: &Job) -> Result<Self> {
        let manifest = Manifest::<Instances>::load(folder, Kind::Instances)?;
        let name = &manifest.body.vocabulary.file;
        let listed = manifest.files.iter().find(|file| file.path == *name);
        listed
            .ok_or_else(|| Error::input(folder, "manifest.json lists no vocabulary"))?
            .verify(folder, job)?;
        Ok(Self { vocabulary: Vocabulary::load(&folder.join(name))?, manifest })
    }

    fn reader(&self) -> Result<ShardReader<'_>> {
        let (options, vocabulary) = (&self.manifest.body.options, &self.vocabulary);
        Ok(ShardReader {
            format: options.format,
            shape: options.shape(vocabulary.specials().pad)?,
            vocabulary,
        })
    }
}
