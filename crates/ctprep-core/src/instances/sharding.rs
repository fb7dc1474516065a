//! The task that writes one shard.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::source::Source;
use super::store::Store;
use super::{Options, SPLITS, SplitCounts};
use crate::error::Result;
use crate::job::{Job, Stage};
use crate::output::{FileEntry, PendingFile};
use crate::shards::{Batch, ShardWriter};
use crate::text::vocabulary::Vocabulary;

/// About 50 MB of TFRecords with the default options.
const WINDOWS_PER_SHARD: u64 = 8;

/// The stage with one task for each shard.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sharding {
    /// The files of each split's store.
    pub(super) tokens: [Vec<PathBuf>; 2],
    pub(super) vocabulary: Arc<Vocabulary>,
    pub(super) options: Options,
    pub(super) staged: PathBuf,
}

pub(super) struct Shard {
    split: usize,
    number: u64,
    windows: Range<u64>,
}

/// What a finished task gives, and leaves for a resumed run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub(super) split: usize,
    pub(super) file: FileEntry,
    pub(super) counts: SplitCounts,
}

impl Stage for Sharding {
    const NAME: &str = "shard";
    type Output = Receipt;

    fn run(&self, tasks: Range<usize>, job: &Job) -> Result<Vec<Receipt>> {
        let sources = self.sources(job)?;
        let shards = Shard::plan(&sources);
        job.run(tasks, |number| self.write(&shards[number], &sources[shards[number].split], job))
    }
}

impl Shard {
    pub fn plan(sources: &[Source]) -> Vec<Self> {
        let of_split = |(split, source): (usize, &Source)| {
            let (windows, count) = (source.windows(), source.windows().div_ceil(WINDOWS_PER_SHARD));
            (0..count).map(move |n| Self {
                split,
                number: n,
                windows: n * windows / count..(n + 1) * windows / count,
            })
        };
        sources.iter().enumerate().flat_map(of_split).collect()
    }

    /// The first window of train alone, as a sample.
    pub const SAMPLE: Self = Self { split: 0, number: 0, windows: 0..1 };
}

impl Sharding {
    pub(super) fn sources(&self, job: &Job) -> Result<Vec<Source>> {
        let mut room = job.budget.size();
        let open = |(split, paths): (usize, &Vec<PathBuf>)| {
            let store = Store::open(paths, &self.vocabulary, &mut room, job)?;
            Ok(Source::new(store, split, &self.vocabulary, &self.options))
        };
        self.tokens.iter().enumerate().map(open).collect()
    }

    pub(super) fn write(&self, shard: &Shard, source: &Source, job: &Job) -> Result<Receipt> {
        let (Shard { split, number, windows }, format) = (shard, self.options.format);
        let name = format!("{}/part-{number:05}.{}", SPLITS[*split], format.extension());
        let draws = |from, to| source.first_draw(to) - source.first_draw(from);
        let receipt_name = format!("receipts/{name}.json");
        let stored = fs::read(self.staged.join(&receipt_name)).unwrap_or_default();
        if let Ok(receipt) = serde_json::from_slice::<Receipt>(&stored)
            && receipt.file.verify(&self.staged, job).is_ok()
        {
            return job.advance(draws(windows.start, windows.end)).map(|()| receipt);
        }

        let specials = self.vocabulary.specials();
        let mut writer =
            ShardWriter::create(&self.staged, &name, format, self.options.shape(specials.pad)?)?;
        let (mut batch, mut counts) = (Batch::default(), SplitCounts::default());
        for window in windows.clone() {
            source.fill(0, window, &mut batch)?;
            writer.write(&batch)?;
            batch.iter().for_each(|instance| counts.count(instance, specials));
            job.advance(draws(window, window + 1))?;
        }
        let receipt = Receipt { split: *split, file: writer.commit(counts.instances)?, counts };
        let json = serde_json::to_vec(&receipt).expect("plain data");
        PendingFile::put(&self.staged, &receipt_name, &json, 0).map(|_| receipt)
    }
}
