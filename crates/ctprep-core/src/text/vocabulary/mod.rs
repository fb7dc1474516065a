//! A model's tokens, and the ids that Hugging Face's libraries give with them.
//!
//! A [`Vocabulary`] is made from a `definition`, which a model's files hold. There is a module for
//! each way of cutting text: `wordpiece` for BERT, `pipeline` for byte-level BPE and Unigram, and
//! `bertweet`. All but WordPiece look each word up in a `cache` first, and both kinds of BPE share
//! `merges`. `stated` reads what the model's other files say of the text that it expects.

mod bertweet;
mod byte_level;
mod cache;
mod definition;
mod lattice;
mod lists;
mod merges;
mod pipeline;
mod sentencepiece;
mod stated;
mod wordpiece;

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::output::fingerprint;
use crate::text::normalize::{self, Style};
use bertweet::Bertweet;
use cache::Cache;
use definition::Definition;
pub use definition::RULES_MARK;
pub use lists::Lists;
use pipeline::Pipeline;
use wordpiece::WordPiece;

/// A result whose error says what is wrong with a definition.
type Checked<T> = std::result::Result<T, String>;

/// The special tokens in the order of the fields of [`Specials`], as BERT and RoBERTa spell them.
const BERT_SPECIALS: [&str; 5] = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "[UNK]"];
const ROBERTA_SPECIALS: [&str; 5] = ["<pad>", "<s>", "</s>", "<mask>", "<unk>"];

/// How text is cut into tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// As in BERT and DistilBERT.
    WordPiece,
    /// Byte-level BPE, as in RoBERTa and ModernBERT.
    Bpe,
    /// As in XLM-R.
    Unigram,
    /// BPE on characters, with `@@` after a piece that ends no word.
    Bertweet,
}

/// The ids of the tokens that a model gives a meaning.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Specials {
    /// `[PAD]` or `<pad>`
    pub pad: u32,
    /// `[CLS]` or `<s>`
    pub cls: u32,
    /// `[SEP]` or `</s>`
    pub sep: u32,
    /// `[MASK]` or `<mask>`
    pub mask: u32,
    /// `[UNK]` or `<unk>`
    #[serde(skip)]
    pub unknown: u32,
}

impl Specials {
    fn find(tokens: &[String], names: [&str; 5]) -> Checked<Self> {
        let [pad, cls, sep, mask, unknown] = names.map(|name| {
            let id = tokens.iter().rposition(|token| token == name);
            id.map(|id| id as u32).ok_or(format!("it has no {name}"))
        });
        Ok(Self { pad: pad?, cls: cls?, sep: sep?, mask: mask?, unknown: unknown? })
    }
}

/// What a token is to the word that it is in.
#[derive(Clone, Copy, Debug, Default)]
struct Role {
    /// Text can give it: it is neither special nor unused.
    is_ordinary: bool,
    /// It belongs to the word of the token before.
    continues: bool,
    /// The token after belongs to its word.
    is_unfinished: bool,
}

enum Model {
    WordPiece(Box<WordPiece>),
    Pipeline(Box<Pipeline>),
    Bertweet(Bertweet),
}

/// The tokens of a model, and its way of cutting text into them.
#[derive(Deserialize)]
#[serde(try_from = "(Definition, Option<normalize::Options>)")]
pub struct Vocabulary {
    definition: Definition,
    normalizer: Option<normalize::Options>,
    model: Model,
    tokens: Vec<String>,
    specials: Specials,
    roles: Vec<Role>,
    ordinary: Vec<u32>,
}

impl Vocabulary {
    /// Reads a model's vocabulary file, and the files that go with it.
    pub fn load(path: &Path) -> Result<Self> {
        let parts = (Definition::load(path)?, stated::normalizer(path)?);
        Self::try_from(parts).map_err(|cause| definition::refusal(path, cause))
    }

    /// A WordPiece vocabulary whose ids are the positions in `tokens`. The error says what it lacks.
    pub fn new(tokens: Vec<String>) -> Checked<Self> {
        Self::try_from((Definition::WordPiece(tokens, Default::default()), None))
    }

    /// How it cuts text.
    pub fn kind(&self) -> Kind {
        match &self.model {
            Model::WordPiece(_) => Kind::WordPiece,
            Model::Pipeline(pipeline) => pipeline.kind,
            Model::Bertweet(_) => Kind::Bertweet,
        }
    }

    /// The tokens, in the order of their ids.
    pub fn tokens(&self) -> &[String] {
        &self.tokens
    }

    /// The ids of the special tokens.
    pub fn specials(&self) -> Specials {
        self.specials
    }

    /// Whether text is made lower case before it is looked up.
    pub fn lower_case(&self) -> bool {
        match &self.model {
            Model::WordPiece(model) => model.lower_case(),
            Model::Pipeline(pipeline) => pipeline.lower_case,
            Model::Bertweet(_) => false,
        }
    }

    /// Whether accents are removed before text is looked up.
    pub fn strip_accents(&self) -> bool {
        match &self.model {
            Model::WordPiece(model) => model.strip_accents(),
            Model::Pipeline(pipeline) => pipeline.strip_accents,
            Model::Bertweet(_) => false,
        }
    }

    /// The text rules that the model was trained with.
    pub fn normalizer(&self) -> normalize::Options {
        let style = match self.kind() {
            Kind::WordPiece => Style::CtBert,
            Kind::Bpe | Kind::Unigram => Style::Cardiff,
            Kind::Bertweet => Style::Bertweet,
        };
        self.normalizer.unwrap_or(normalize::Options::new(style, !self.lower_case()))
    }

    /// Fails unless a corpus with these text rules suits the model, which the user called `name`.
    pub(crate) fn require_suited(&self, name: &str, corpus: normalize::Options) -> Result<()> {
        let style = self.normalizer().style;
        if corpus.style != style {
            let cased = if style == Style::CtBert && !self.lower_case() { " --cased" } else { "" };
            return Err(Error::Option(format!(
                "{name} was trained on text in the style {style}, but the corpus is in the style \
                 {}. Run build-corpus with --style {style}{cased}",
                corpus.style
            )));
        }
        if !self.lower_case() && !corpus.cased {
            return Err(Error::Option(format!(
                "the vocabulary {name} is cased, but the corpus is lower case. \
                 Choose an uncased --vocab, or build the corpus with --cased"
            )));
        }
        Ok(())
    }

    /// A hash of all that decides the ids.
    pub fn fingerprint(&self) -> String {
        match &self.model {
            Model::WordPiece(_) => {
                fingerprint(&(&self.tokens, self.lower_case(), self.strip_accents()))
            }
            Model::Pipeline(pipeline) => pipeline.fingerprint.clone(),
            Model::Bertweet(_) => fingerprint(&self.definition),
        }
    }

    /// The names and contents of its files. [`Self::load`] takes the first.
    pub fn files(&self) -> Vec<(&'static str, String)> {
        self.definition.files()
    }

    /// Whether this token cannot start a word.
    pub fn continues(&self, id: u32) -> bool {
        self.roles[id as usize].continues
    }

    /// Whether these neighbours are parts of one word.
    #[inline]
    pub fn are_joined(&self, before: u32, id: u32) -> bool {
        let (before, role) = (self.roles[before as usize], self.roles[id as usize]);
        role.continues | before.is_unfinished & (id != self.specials.sep)
    }

    /// The word that this token spells by itself when it starts one.
    pub fn word(&self, id: u32) -> Option<String> {
        let (role, token) = (self.roles[id as usize], &self.tokens[id as usize]);
        match &self.model {
            _ if !role.is_ordinary || role.continues || role.is_unfinished => None,
            Model::Pipeline(pipeline) => pipeline.word(token),
            _ => Some(token.clone()),
        }
    }

    /// The ids that text can give: all but the special and unused ones.
    pub fn ordinary(&self) -> &[u32] {
        &self.ordinary
    }

    /// An encoder with an empty word cache. Keep it for as many texts as possible.
    pub fn encoder(&self) -> Encoder {
        Encoder::default()
    }
}

impl Serialize for Vocabulary {
    fn serialize<S: serde::Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        (&self.definition, self.normalizer).serialize(out)
    }
}

impl TryFrom<(Definition, Option<normalize::Options>)> for Vocabulary {
    type Error = String;

    fn try_from(parts: (Definition, Option<normalize::Options>)) -> Checked<Self> {
        let (definition, normalizer) = parts;
        let (model, tokens, specials, roles): (_, _, _, Vec<Role>) = match &definition {
            Definition::WordPiece(tokens, casing) => {
                let specials = Specials::find(tokens, BERT_SPECIALS)?;
                let model = Model::WordPiece(WordPiece::new(tokens, *casing)?.into());
                (
                    model,
                    tokens.clone(),
                    specials,
                    tokens.iter().map(|t| wordpiece::role(t)).collect(),
                )
            }
            Definition::Pipeline(json) => {
                let (pipeline, tokens, specials, roles) = Pipeline::new(json)?;
                (Model::Pipeline(pipeline.into()), tokens, specials, roles)
            }
            Definition::Bertweet { dictionary, codes } => {
                let tokens = bertweet::tokens(dictionary)?;
                let specials = Specials::find(&tokens, ROBERTA_SPECIALS)?;
                let model = Model::Bertweet(Bertweet::new(&tokens, codes, specials.unknown));
                let roles = tokens.iter().map(|token| bertweet::role(token)).collect();
                (model, tokens, specials, roles)
            }
        };
        let ordinary: Vec<u32> =
            (0..).zip(&roles).filter(|(_, role)| role.is_ordinary).map(|(id, _)| id).collect();
        if ordinary.is_empty() {
            return Err("it has only special tokens".into());
        }
        Ok(Self { definition, normalizer, model, tokens, specials, roles, ordinary })
    }
}

/// One thread's buffers for tokenising with the vocabulary that made it.
#[derive(Default)]
pub struct Encoder {
    wordpiece: Option<wordpiece::Encoder>,
    cache: Cache,
    single: Lists,
}

impl Encoder {
    /// Appends the ids of `text`. Nothing is added, and a literal `[MASK]` is plain text.
    pub fn encode(&mut self, vocabulary: &Vocabulary, text: &str, ids: &mut Vec<u32>) {
        if let Model::WordPiece(model) = &vocabulary.model {
            let encoder = self.wordpiece.get_or_insert_with(|| model.encoder());
            return ids.extend(encoder.encode(model, text));
        }
        let mut single = std::mem::take(&mut self.single);
        single.clear();
        self.encode_all(vocabulary, &[text], &mut single);
        ids.extend_from_slice(&single.values);
        self.single = single;
    }

    /// Adds a list of ids for each of `texts`, which is faster than encoding them one by one.
    pub fn encode_all(&mut self, vocabulary: &Vocabulary, texts: &[&str], ids: &mut Lists) {
        match &vocabulary.model {
            Model::WordPiece(_) => {
                for text in texts {
                    self.encode(vocabulary, text, &mut ids.values);
                    ids.close();
                }
            }
            Model::Pipeline(pipeline) => pipeline.encode(texts, &mut self.cache, ids),
            Model::Bertweet(model) => self.cache.encode(model, texts, ids),
        }
    }
}
