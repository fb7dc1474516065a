//! BERTweet's BPE, as transformers runs it.
//!
//! The `tokenizers` crate cannot: its merges must give tokens of the vocabulary, and BERTweet's
//! pass through pieces that were too rare to get an id.

use foldhash::HashMap;

use super::cache::Wordwise;
use super::lists::Lists;
use super::merges::{Merges, NONE};
use super::{Checked, ROBERTA_SPECIALS, Role};

const UNFINISHED: &str = "@@";
const END: &str = "</w>";
/// Keeps apart words that have white space other than a space between them.
const BREAK: u32 = NONE - 1;

/// The symbol of a piece is its id. A piece that has none gets a number beyond the ids.
pub struct Bertweet {
    /// The symbol of a character, by whether it ends its word.
    characters: HashMap<(char, bool), u32>,
    merges: Merges,
    /// How many ids there are.
    size: u32,
    unknown: u32,
}

/// The tokens of a `vocab.txt` whose lines are a token and its count, among the special ones.
pub fn tokens(dictionary: &str) -> Checked<Vec<String>> {
    let [pad, cls, sep, mask, unknown] = ROBERTA_SPECIALS;
    let mut tokens = vec![cls, pad, sep, unknown];
    for (line, number) in dictionary.lines().zip(1..) {
        let entry = line.trim().rsplit_once(' ');
        tokens.push(entry.ok_or(format!("line {number} is not a token and its count"))?.0);
    }
    if !tokens.contains(&mask) {
        tokens.push(mask);
    }
    Ok(tokens.into_iter().map(Into::into).collect())
}

pub fn role(token: &str) -> Role {
    let is_unfinished = token.len() > UNFINISHED.len() && token.ends_with(UNFINISHED);
    Role { is_ordinary: !ROBERTA_SPECIALS.contains(&token), continues: false, is_unfinished }
}

impl Bertweet {
    pub fn new(tokens: &[String], codes: &str, unknown: u32) -> Self {
        let mut symbols = HashMap::<String, u32>::default();
        for (token, id) in tokens.iter().zip(0..).filter(|(token, _)| role(token).is_ordinary) {
            let inner = token.strip_suffix(UNFINISHED).filter(|inner| !inner.is_empty());
            symbols.insert(inner.map_or_else(|| format!("{token}{END}"), Into::into), id);
        }
        let (size, mut merges) = (tokens.len() as u32, Vec::new());
        let mut symbol = |piece: String| {
            let next = size + symbols.len() as u32;
            *symbols.entry(piece).or_insert(next)
        };
        for line in codes.lines() {
            if let [left, right, _count] = line.split_whitespace().collect::<Vec<_>>()[..] {
                merges.push([left.into(), right.into(), [left, right].concat()].map(&mut symbol));
            }
        }
        let characters = symbols.iter().filter_map(|(piece, &symbol)| {
            let last = piece.strip_suffix(END);
            Some(((last.unwrap_or(piece).parse().ok()?, last.is_some()), symbol))
        });
        Self { characters: characters.collect(), merges: Merges::new(&merges), size, unknown }
    }

    /// Appends the symbol of each character of each word of `text`.
    fn spell(&self, mut text: &str, symbols: &mut Vec<u32>) {
        // White space is Python's, and a word takes one line break after it along.
        let is_space = |c: char| c.is_whitespace() || matches!(c, '\x1c'..='\x1f');
        while let Some(start) = text.find(|c| !is_space(c)) {
            let end = text[start..].find(is_space).map_or(text.len(), |length| start + length);
            let end = end + usize::from(text[end..].starts_with('\n'));
            symbols.extend(text[start..end].char_indices().map(|(at, c)| {
                *self.characters.get(&(c, start + at + c.len_utf8() == end)).unwrap_or(&NONE)
            }));
            text = &text[end..];
            symbols.extend((!text.is_empty()).then_some(BREAK));
        }
    }
}

impl Wordwise for Bertweet {
    fn encode(&self, words: &[&str], ids: &mut Lists) {
        let mut symbols = Lists::default();
        for word in words {
            self.spell(word, &mut symbols.values);
            symbols.close();
        }
        self.merges.apply(&symbols, |_, merged| {
            let pieces = merged.iter().filter(|&&symbol| symbol != BREAK);
            ids.values.extend(pieces.map(|&id| if id < self.size { id } else { self.unknown }));
            ids.close();
        });
    }
}
