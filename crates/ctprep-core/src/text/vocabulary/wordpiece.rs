//! BERT's tokenizer: the ids that Hugging Face's `tokenizers` gives with a WordPiece vocabulary.

use std::collections::HashMap;

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::CanonicalCombiningClass;
use tokenizers::models::wordpiece::{WordPiece as Model, WordPieceConfig};
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pipeline::{Normalize, Token, Tokenize};
use unicode_categories::UnicodeCategories;

use super::stated::Casing;
use super::{Checked, Role};
use crate::text::ascii;

const CONTINUATION: &str = "##";
const MOST_SPELLINGS: usize = 1 << 14;

pub struct WordPiece {
    normalizer: BertNormalizer,
    model: Model,
}

pub fn role(token: &str) -> Role {
    let is_reserved =
        token.is_empty() || token.len() > 2 && token.starts_with('[') && token.ends_with(']');
    Role {
        is_ordinary: !is_reserved,
        continues: token.starts_with(CONTINUATION),
        is_unfinished: false,
    }
}

impl WordPiece {
    pub fn new(tokens: &[String], stated: Casing) -> Checked<Self> {
        if !tokens.iter().any(|token| role(token).continues) {
            return Err(format!("no token starts with {CONTINUATION}"));
        }
        let ordinary: Vec<_> = tokens.iter().filter(|token| role(token).is_ordinary).collect();

        // A vocabulary holds what its text held, give or take a few tokens that were added later.
        let is_common = |has: &dyn Fn(&str) -> bool| {
            ordinary.iter().filter(|token| has(token)).count() * 200 > ordinary.len()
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
        config.vocab = tokens.iter().cloned().zip(0..).collect::<HashMap<_, _>>();
        let model = Model::from_config(config).map_err(|cause| cause.to_string())?;
        Ok(Self { normalizer, model })
    }

    /// Whether text is made lower case before it is looked up.
    pub fn lower_case(&self) -> bool {
        self.normalizer.lowercase
    }

    /// Whether accents are removed before text is looked up.
    pub fn strip_accents(&self) -> bool {
        self.normalizer.strip_accents == Some(true)
    }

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

/// One thread's buffers for tokenising with the vocabulary that made it.
pub struct Encoder {
    cache: <Model as Tokenize>::Scratch,
    /// Each character spaced out; none for a mark that normalising may move past its neighbour.
    spellings: foldhash::HashMap<char, Option<String>>,
    lower: String,
    spaced: String,
    tokens: Vec<Token>,
}

impl Encoder {
    /// The ids of `text`. Nothing is added, and a literal `[MASK]` is plain text.
    pub fn encode(&mut self, vocabulary: &WordPiece, text: &str) -> impl Iterator<Item = u32> {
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

    fn push_ascii(&mut self, vocabulary: &WordPiece, text: &str) {
        ascii::words(text.as_bytes(), true, |word| self.push_word(vocabulary, &text[word]));
    }

    /// The normaliser is slow, so it is asked about each character once.
    fn push_unicode(&mut self, vocabulary: &WordPiece, text: &str) {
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

    fn push_word(&mut self, vocabulary: &WordPiece, word: &str) {
        let result = vocabulary.model.tokenize(word, &mut self.cache, &mut self.tokens);
        result.expect("the vocabulary has [UNK]");
    }
}
