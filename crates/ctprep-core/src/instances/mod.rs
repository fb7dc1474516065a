//! `make-instances`: from a corpus to shards of masked sentence pairs.
//!
//! There are two kinds of task. One (`tokenize`) puts a corpus file into the `store`. The other
//! (`sharding`) writes a shard, whose instances come from a `source` by way of `pairing` and
//! `masking`. A [`Stream`] takes them from the same source and writes nothing.

mod disk;
mod masking;
mod options;
mod origin;
mod pairing;
mod sharding;
mod source;
mod store;
mod stream;
mod tokenize;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use options::{Nsp, Options};
pub use origin::CorpusNote;
use sharding::Shard;
pub(crate) use sharding::Sharding;
pub use stream::{Position, Stream};
pub(crate) use tokenize::Tokenizing;

use crate::corpus;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::output::{Folder, Kind, Manifest, PendingFile, fingerprint};
use crate::shards::Instance;
use crate::text::normalize;
use crate::text::vocabulary::{self, Specials, Vocabulary};

pub(crate) const SPLITS: [&str; 2] = ["train", "dev"];

/// What the manifest of a folder of instances says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instances {
    /// The options used.
    pub options: Options,
    /// How the corpus was normalised, and so how the model's input must be.
    pub normalizer: normalize::Options,
    /// What the ids mean.
    pub vocabulary: VocabularyNote,
    /// The corpus.
    pub inputs: Vec<CorpusNote>,
    /// What was made.
    pub counts: Counts,
}

/// The vocabulary that lies beside the shards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VocabularyNote {
    /// The file's name.
    pub file: String,
    /// The number of tokens.
    pub size: usize,
    /// Whether text was made lower case.
    pub lower_case: bool,
    /// Whether accents were removed.
    pub strip_accents: bool,
    /// A hash of the tokens.
    pub fingerprint: String,
    /// A hash of all that decides the ids, where the fields above do not say it all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokenizer: Option<String>,
}

impl VocabularyNote {
    fn tokenizer(vocabulary: &Vocabulary) -> Option<String> {
        (vocabulary.kind() != vocabulary::Kind::WordPiece).then(|| vocabulary.fingerprint())
    }
}

/// The totals of both splits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Counts {
    /// For training.
    pub train: SplitCounts,
    /// For evaluation.
    pub dev: SplitCounts,
}

/// The totals of one split.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SplitCounts {
    /// Posts with at least one token.
    pub posts: u64,
    /// Instances over all passes.
    pub instances: u64,
    /// Their tokens, special ones included and padding not.
    pub tokens: u64,
    /// Those tokens that are `[UNK]` after masking.
    pub unknown: u64,
    /// Their positions to predict.
    pub masks: u64,
    /// Those whose second segment is from another post.
    pub random_next: u64,
}

impl SplitCounts {
    pub(crate) fn count(&mut self, instance: Instance, specials: Specials) {
        let Instance { tokens, masks, random_next, .. } = instance;
        let unknown =
            tokens.iter().map(|&id| u32::from(id == specials.unknown)).sum::<u32>().into();
        let (tokens, masks) = (tokens.len() as u64, masks.len() as u64);
        self.add(Self {
            posts: 0,
            instances: 1,
            tokens,
            unknown,
            masks,
            random_next: random_next.into(),
        });
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.unknown += other.unknown;
        self.instances += other.instances;
        self.tokens += other.tokens;
        self.masks += other.masks;
        self.random_next += other.random_next;
    }
}

/// The stage that would tokenise `corpus`, still without its folder, and the corpus's text rules.
fn open_corpus(
    corpus: &Path,
    vocabulary: &Arc<Vocabulary>,
    options: &Options,
) -> Result<(Tokenizing, normalize::Options)> {
    let Manifest { body, files, .. } = Manifest::<corpus::Corpus>::load(corpus, Kind::Corpus)?;
    vocabulary.require_suited(&options.vocab, body.normalizer)?;
    if options.nsp != Nsp::Off && vocabulary.kind() != vocabulary::Kind::WordPiece {
        return Err(Error::Option(format!(
            "{} has no next-sentence prediction, so it takes no pairs. Use --nsp off",
            options.vocab
        )));
    }
    let files = corpus::post_files(files);
    let (corpus, vocabulary) = (corpus.to_owned(), vocabulary.clone());
    Ok((
        Tokenizing { corpus, files, vocabulary, folder: PathBuf::new(), limit: u32::MAX as usize },
        body.normalizer,
    ))
}

/// Writes the shards of `corpus` to `output`, or finishes an earlier run that set out to.
pub fn make(
    corpus: &Path,
    output: &Path,
    vocabulary: &Arc<Vocabulary>,
    options: &Options,
    overwrite: bool,
    job: &Job,
) -> Result<Manifest<Instances>> {
    options.shape(vocabulary.specials().pad)?;
    let (mut tokenizing, normalizer) = open_corpus(corpus, vocabulary, options)?;
    let vocabulary_files = vocabulary.files();
    let names: Vec<_> = vocabulary_files.iter().map(|(name, _)| *name).collect();
    let note = VocabularyNote {
        file: names[0].into(),
        size: vocabulary.tokens().len(),
        lower_case: vocabulary.lower_case(),
        strip_accents: vocabulary.strip_accents(),
        fingerprint: fingerprint(&vocabulary.tokens()),
        tokenizer: VocabularyNote::tokenizer(vocabulary),
    };

    let mut folder = Folder::<Instances>::claim(output, Kind::Instances, &names, overwrite)?;
    let input = CorpusNote::new(corpus, &tokenizing.files, output);
    if let Some(Manifest { body: before, .. }) = folder.previous.as_ref().filter(|_| !overwrite) {
        folder.require_same(&before.options, options)?;
        if before.vocabulary != note {
            return Err(folder.occupied("made with another vocabulary"));
        }
        if before.inputs.iter().any(|before| before.fingerprint != input.fingerprint) {
            return Err(folder.occupied("made from another corpus"));
        }
        if let Some(finished) = folder.intact(job)? {
            return Ok(finished);
        }
    }
    let work = folder.workspace(&(options, &input.fingerprint, &note), job)?;
    tokenizing.folder = work.temp.join("tokens");
    disk::require_room(&tokenizing, options, &work, job)?;

    job.begin("tokenising", "posts", tokenizing.files.iter().map(|file| file.rows).sum());
    job.dispatch(&tokenizing, tokenizing.files.len(), &work.temp)?;

    let (tokens, staged) = (SPLITS.map(|split| tokenizing.paths(split)), work.staged.clone());
    let sharding =
        Sharding { tokens, vocabulary: vocabulary.clone(), options: options.clone(), staged };
    let sources = sharding.sources(job)?;
    let mut counts = [0, 1].map(|split| SplitCounts {
        posts: sources[split].store.len() as u64,
        ..Default::default()
    });
    job.begin("masking", "posts", sources.iter().map(|source| source.draws()).sum());
    let shards = Shard::plan(&sources).len();
    drop(sources);
    let mut files = Vec::new();
    for receipt in job.dispatch(&sharding, shards, &work.temp)? {
        counts[receipt.split].add(receipt.counts);
        files.push(receipt.file);
    }
    let [train, dev] = counts;
    if train.instances == 0 {
        work.clear()?;
        return Err(Error::input(corpus, "train/ holds too little text to make an instance of"));
    }
    for (name, text) in vocabulary_files {
        files.push(PendingFile::put(&work.staged, name, text.as_bytes(), note.size as u64)?);
    }
    let (options, inputs, counts) = (sharding.options, vec![input], Counts { train, dev });
    folder.publish(
        &work,
        Instances { options, normalizer, vocabulary: note, inputs, counts },
        files,
    )
}
