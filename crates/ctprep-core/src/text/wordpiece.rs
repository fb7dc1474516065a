//! BERT's tokenizer: a vocabulary, and the ids that Hugging Face's `tokenizers` gives with it.

use std::collections::HashMap;
use std::path::Path;

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::CanonicalCombiningClass;
use tokenizers::models::wordpiece::{WordPiece, WordPieceConfig};
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pipeline::{Normalize, Token, Tokenize};
use unicode_categories::UnicodeCategories;

use crate::error::{Error, InFile, Result};
use crate::text::ascii;
use crate::text::casing::Casing;

const CONTINUATION: &str = "##";
const MOST_SPELLINGS: usize = 1 << 14;

/// The ids of the tokens that BERT gives a meaning.
#[derive(Clone, Copy, Debug)]
pub struct Specials {
    /// `[PAD]`
    pub pad: u32,
    /// `[CLS]`
    pub cls: u32,
    /// `[SEP]`
    pub sep: u32,
    /// `[MASK]`
    pub mask: u32,
    /// `[UNK]`
    pub unknown: u32,
}

/// A WordPiece vocabulary.
#[derive(serde::Deserialize)]
#[serde(try_from = "(Vec<String>, Casing)")]
pub struct Vocabulary {
    tokens: Vec<String>,
    specials: Specials,
    normalizer: BertNormalizer,
    model: WordPiece,
    continues: Vec<bool>,
    ordinary: Vec<u32>,
}

impl Vocabulary {
    /// Reads a `vocab.txt` or a `tokenizer.json`, and what its folder says of case and accents.
    pub fn load(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).reading(path)?;
        let text = text.trim_start_matches('\u{feff}');
        let tokens = match serde_json::from_str(text) {
            Ok(json) => tokens_of_json(&json),
            Err(_) => Ok(text.lines().map(|line| line.trim_end().to_owned()).collect()),
        };
        let casing = Casing::beside(path)?;
        tokens.and_then(|tokens| Self::with_casing(tokens, casing)).map_err(|cause| {
            Error::input(path, format!("not a WordPiece vocabulary of BERT's kind: {cause}"))
        })
    }

    /// A vocabulary whose ids are the positions in `tokens`. The error says what it lacks.
    pub fn new(tokens: Vec<String>) -> std::result::Result<Self, String> {
        Self::with_casing(tokens, Casing::default())
    }

    fn with_casing(tokens: Vec<String>, stated: Casing) -> std::result::Result<Self, String> {
        let ids: HashMap<String, u32> = tokens.iter().cloned().zip(0..).collect();
        let id = |token: &str| ids.get(token).copied().ok_or(format!("it has no {token}"));
        let specials = Specials {
            pad: id("[PAD]")?,
            cls: id("[CLS]")?,
            sep: id("[SEP]")?,
            mask: id("[MASK]")?,
            unknown: id("[UNK]")?,
        };
        let continues: Vec<bool> = tokens.iter().map(|t| t.starts_with(CONTINUATION)).collect();
        if !continues.contains(&true) {
            return Err(format!("no token starts with {CONTINUATION}"));
        }
        let is_reserved =
            |t: &str| t.is_empty() || t.len() > 2 && t.starts_with('[') && t.ends_with(']');
        let ordinary: Vec<u32> =
            (0..).zip(&tokens).filter(|(_, token)| !is_reserved(token)).map(|(id, _)| id).collect();

        // A vocabulary holds what its text held, give or take a few tokens that were added later.
        let is_common = |has: &dyn Fn(&str) -> bool| {
            ordinary.iter().filter(|&&id| has(&tokens[id as usize])).count() * 200 > ordinary.len()
        };
        let lower_case = stated
            .lower_case
            .unwrap_or_else(|| !is_common(&|token| token.chars().any(char::is_uppercase)));
        let nfd = DecomposingNormalizerBorrowed::new_nfd();
        let has_accent = |token: &str| {
            !token.is_ascii() && nfd.normalize(token).chars().any(|c| c.is_mark_nonspacing())
        };
        // In transformers, accents go with case unless the model says otherwise.
        let strip_accents = (stated.strip_accents.or(stated.lower_case))
            .unwrap_or_else(|| lower_case && !is_common(&has_accent));
        let normalizer = BertNormalizer::new(true, true, Some(strip_accents), lower_case);

        let mut config = WordPieceConfig::default();
        config.vocab = ids;
        let model = WordPiece::from_config(config).map_err(|cause| cause.to_string())?;
        Ok(Self { tokens, specials, normalizer, model, continues, ordinary })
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
        self.normalizer.lowercase
    }

    /// Whether accents are removed before text is looked up.
    pub fn strip_accents(&self) -> bool {
        self.normalizer.strip_accents == Some(true)
    }

    /// Whether this token continues the word of the one before.
    pub fn continues(&self, id: u32) -> bool {
        self.continues[id as usize]
    }

    /// [`Self::continues`] for each id.
    pub(crate) fn continuing(&self) -> &[bool] {
        &self.continues
    }

    /// The ids that text can give: all but the special and unused ones.
    pub fn ordinary(&self) -> &[u32] {
        &self.ordinary
    }

    /// An encoder with an empty word cache. Keep it for as many texts as possible.
    pub fn encoder(&self) -> Encoder {
        Encoder {
            cache: self.model.init_scratch(),
            spellings: Default::default(),
            lower: String::new(),
            spaced: String::new(),
            tokens: Vec::new(),
        }
    }

    /// `text` normalised, with spaces around its punctuation. That is told by the Unicode tables of
    /// `tokenizers` 0.23, which transformers will use on the trained model. Those of 1.0 differ in
    /// 142 rare marks.
    fn space_out(&self, text: &str) -> String {
        let mut spaced = String::new();
        for c in self.normalizer.normalize(text).expect("BERT's normaliser cannot fail").chars() {
            if c.is_ascii_punctuation() || c.is_punctuation() {
                spaced.extend([' ', c, ' ']);
            } else {
                spaced.push(c);
            }
        }
        spaced
    }
}

impl serde::Serialize for Vocabulary {
    fn serialize<S: serde::Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        let (lower_case, strip_accents) = (Some(self.lower_case()), Some(self.strip_accents()));
        (&self.tokens, Casing { lower_case, strip_accents }).serialize(out)
    }
}

impl TryFrom<(Vec<String>, Casing)> for Vocabulary {
    type Error = String;

    fn try_from((tokens, casing): (Vec<String>, Casing)) -> std::result::Result<Self, String> {
        Self::with_casing(tokens, casing)
    }
}

fn tokens_of_json(json: &serde_json::Value) -> std::result::Result<Vec<String>, String> {
    let model = &json["model"];
    let vocabulary = model["vocab"].as_object();
    let vocabulary = vocabulary
        .filter(|_| model["continuing_subword_prefix"] == CONTINUATION && model["merges"].is_null())
        .ok_or("its model is another, such as BPE or Unigram")?;
    let mut entries: Vec<_> = vocabulary.iter().map(|(token, id)| (id.as_u64(), token)).collect();
    entries.sort_unstable();
    if entries.iter().zip(0..).any(|((id, _), expected)| *id != Some(expected)) {
        return Err("its ids have gaps".into());
    }
    Ok(entries.into_iter().map(|(_, token)| token.clone()).collect())
}

/// One thread's buffers for tokenising with the vocabulary that made it.
pub struct Encoder {
    cache: <WordPiece as Tokenize>::Scratch,
    /// Each character spaced out; none for a mark that normalising may move past its neighbour.
    spellings: foldhash::HashMap<char, Option<String>>,
    lower: String,
    spaced: String,
    tokens: Vec<Token>,
}

impl Encoder {
    /// The ids of `text`. Nothing is added, and a literal `[MASK]` is plain text.
    pub fn encode(&mut self, vocabulary: &Vocabulary, text: &str) -> impl Iterator<Item = u32> {
        self.tokens.clear();
        let mut lower = std::mem::take(&mut self.lower);
        lower.clear();
        lower.push_str(text);
        if vocabulary.lower_case() {
            lower.make_ascii_lowercase();
        }
        // Printable ASCII needs no normaliser, and none of its rules reaches across a space.
        let mut rest = &*lower;
        while let Some(odd) = Some(ascii::printable(rest, false)).filter(|&odd| odd < rest.len()) {
            let start = rest[..odd].rfind(' ').unwrap_or(0);
            let end = rest[odd..].find(' ').map_or(rest.len(), |length| odd + length);
            self.push_ascii(vocabulary, &rest[..start]);
            self.push_unicode(vocabulary, &rest[start..end]);
            rest = &rest[end..];
        }
        self.push_ascii(vocabulary, rest);
        self.lower = lower;
        self.tokens.iter().map(|token| token.id())
    }

    fn push_ascii(&mut self, vocabulary: &Vocabulary, text: &str) {
        ascii::words(text.as_bytes(), true, |word| self.push_word(vocabulary, &text[word]));
    }

    /// The normaliser is slow, so it is asked about each character once.
    fn push_unicode(&mut self, vocabulary: &Vocabulary, text: &str) {
        if self.spellings.len() > MOST_SPELLINGS {
            self.spellings.clear();
        }
        let mut spaced = std::mem::take(&mut self.spaced);
        spaced.clear();
        for c in text.chars() {
            let spelling = self.spellings.entry(c).or_insert_with(|| {
                let classes = CodePointMapData::<CanonicalCombiningClass>::new();
                let may_move = |c| classes.get(c) != CanonicalCombiningClass::NotReordered;
                Some(vocabulary.space_out(&c.to_string())).filter(|s| !s.contains(may_move))
            });
            let Some(spelling) = spelling else {
                spaced = vocabulary.space_out(text);
                break;
            };
            spaced.push_str(spelling);
        }
        spaced.split_ascii_whitespace().for_each(|word| self.push_word(vocabulary, word));
        self.spaced = spaced;
    }

    fn push_word(&mut self, vocabulary: &Vocabulary, word: &str) {
        let result = vocabulary.model.tokenize(word, &mut self.cache, &mut self.tokens);
        result.expect("the vocabulary has [UNK]");
    }
}
