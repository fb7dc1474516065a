//! Instances straight from a corpus, with no shards in between.

use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::source::Source;
use super::store::Store;
use super::{Options, SPLITS, VocabularyNote, open_corpus};
use crate::error::{Error, InFile, Result, require};
use crate::job::{Job, Stage};
use crate::output::fingerprint;
use crate::shards::{self, Batch, Shape};
use crate::text::vocabulary::Vocabulary;

/// Where a stream is. It is the same on every rank.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// A hash of all that decides the instances.
    pub fingerprint: String,
    /// The number of times that the stream has ended.
    pub epoch: u64,
    /// The window that it is in.
    pub window: u64,
    /// The instances that it has taken from that window.
    pub offset: usize,
}

/// The instances of one split, in the order in which `make-instances` would write them.
///
/// Every rank makes all instances and keeps its share of each step. That is cheap beside a step of
/// training, and it gives all ranks the same number of batches.
pub struct Stream {
    source: Source,
    shape: Shape,
    position: Position,
    /// The window of `position`, once it is made.
    window: Option<Batch>,
}

impl Stream {
    /// Tokenises `split` of `corpus`. The tokens lie in files with no name, so none stay behind.
    pub fn open(
        corpus: &Path,
        split: &str,
        vocabulary: &Arc<Vocabulary>,
        options: &Options,
        job: &Job,
    ) -> Result<Self> {
        let shape = options.shape(vocabulary.specials().pad)?;
        let number = SPLITS.iter().position(|&known| known == split);
        let number = number.ok_or_else(|| Error::Option("split must be train or dev".into()))?;
        let temp = job.resources.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        let folder = tempfile::Builder::new().prefix("ctprep-").tempdir_in(&temp).writing(&temp)?;
        let (mut tokenizing, _) = open_corpus(corpus, vocabulary, options)?;
        tokenizing.files.retain(|file| Path::new(&file.path).starts_with(split));
        tokenizing.folder = folder.path().to_owned();
        tokenizing.run(0..tokenizing.files.len(), job)?;
        let store = Store::open(&tokenizing.paths(split), vocabulary, &mut job.budget.size(), job)?;
        if store.len() == 0 {
            return Err(Error::input(corpus, format!("{split}/ holds no text")));
        }
        let unnamed = Options { vocab: String::new(), ..options.clone() };
        let fingerprint = match VocabularyNote::tokenizer(vocabulary) {
            Some(tokenizer) => fingerprint(&(&tokenizing.files, tokenizer, unnamed)),
            None => fingerprint(&(&tokenizing.files, vocabulary.tokens(), unnamed)),
        };
        let source = Source::new(store, number, vocabulary, options);
        Ok(Self {
            source,
            shape,
            position: Position { fingerprint, ..Position::default() },
            window: None,
        })
    }

    /// Where the next batch starts.
    pub fn position(&self) -> &Position {
        &self.position
    }

    /// Goes to a position that a stream of the same instances gave.
    pub fn seek(&mut self, position: Position) -> Result<()> {
        let is_ours = position.fingerprint == self.position.fingerprint;
        require(is_ours, "the state is that of another corpus, split, vocabulary or options")?;
        (self.position, self.window) = (position, None);
        Ok(())
    }

    /// This rank's `size` instances of the next step; of the last step, an equal share. After that
    /// it gives `None` once, and starts a new epoch with new pairs, masks and order.
    pub fn next_batch(
        &mut self,
        size: usize,
        rank: usize,
        ranks: usize,
    ) -> Result<Option<RecordBatch>> {
        let mut own = Batch::default();
        let is_step = self.deal(size, rank, ranks, &mut own)?;
        Ok(is_step.then(|| shards::columns(&own.iter().collect::<Vec<_>>(), self.shape)))
    }

    /// The next `count` instances, going on into a new epoch if this one ends.
    pub fn take(&mut self, count: usize) -> Result<Batch> {
        let (mut batch, mut empty_epochs) = (Batch::default(), 0);
        while batch.len() < count {
            let any = self.deal(count - batch.len(), 0, 1, &mut batch)?;
            empty_epochs = if any { 0 } else { empty_epochs + 1 };
            require(empty_epochs < 2, "the corpus holds too little text to make an instance of")?;
        }
        Ok(batch)
    }

    /// Adds this rank's share of a step to `own`. False at the end of an epoch.
    fn deal(&mut self, size: usize, rank: usize, ranks: usize, own: &mut Batch) -> Result<bool> {
        let Position { epoch, window: number, offset, .. } = &mut self.position;
        let mut taken = 0;
        while taken < size * ranks && *number < self.source.windows() {
            let window = match &mut self.window {
                Some(window) => window,
                empty => {
                    let mut window = Batch::default();
                    self.source.fill(*epoch, *number, &mut window)?;
                    empty.insert(window)
                }
            };
            let count = window.len().saturating_sub(*offset).min(size * ranks - taken);
            let first = (rank + ranks - taken % ranks) % ranks;
            (*offset + first..*offset + count)
                .step_by(ranks)
                .for_each(|at| own.push(window.get(at)));
            (taken, *offset) = (taken + count, *offset + count);
            if *offset >= window.len() {
                (*number, *offset, self.window) = (*number + 1, 0, None);
            }
        }
        if taken < ranks {
            (*epoch, *number, *offset) = (*epoch + 1, 0, 0);
        }
        Ok(taken >= ranks)
    }
}
