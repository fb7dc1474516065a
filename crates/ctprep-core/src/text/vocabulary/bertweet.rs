//! BERTweet's BPE, as transformers runs it.
//!
//! The `tokenizers` crate cannot: its merges must give tokens of the vocabulary, and BERTweet's
//! pass through pieces that were too rare to get an id.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::{Checked, ROBERTA_SPECIALS, Role};

const UNFINISHED: &str = "@@";
const END: &str = "</w>";
/// The symbol of a character that neither file has, and of a piece that was merged away.
const NONE: u32 = u32::MAX;

/// A *symbol* is the number of a piece that either file names.
pub struct Bertweet {
    /// The symbol of a character, by whether it ends its word.
    characters: HashMap<(char, bool), u32>,
    /// The rank and the result of merging two symbols.
    merges: HashMap<[u32; 2], [u32; 2]>,
    /// The token of each symbol.
    ids: Vec<u32>,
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
        let mut symbol = |piece: String| {
            let next = symbols.len() as u32;
            *symbols.entry(piece).or_insert(next)
        };
        let mut known = Vec::new();
        for (token, id) in tokens.iter().zip(0..).filter(|(token, _)| role(token).is_ordinary) {
            let inner = token.strip_suffix(UNFINISHED).filter(|inner| !inner.is_empty());
            known.push((symbol(inner.map_or_else(|| format!("{token}{END}"), Into::into)), id));
        }
        let mut merges = HashMap::default();
        for (line, rank) in codes.lines().zip(0..) {
            if let [left, right, _count] = line.split_whitespace().collect::<Vec<_>>()[..] {
                let pair = [symbol(left.into()), symbol(right.into())];
                merges.insert(pair, [rank, symbol([left, right].concat())]);
            }
        }
        let mut ids = vec![unknown; symbols.len()];
        known.into_iter().for_each(|(symbol, id)| ids[symbol as usize] = id);
        let characters = symbols.iter().filter_map(|(piece, &symbol)| {
            let last = piece.strip_suffix(END);
            Some(((last.unwrap_or(piece).parse().ok()?, last.is_some()), symbol))
        });
        Self { characters: characters.collect(), merges, ids, unknown }
    }

    pub fn encode(&self, mut text: &str, ids: &mut Vec<u32>) {
        // White space is Python's, and a word takes one line break after it along.
        let is_space = |c: char| c.is_whitespace() || matches!(c, '\x1c'..='\x1f');
        while let Some(start) = text.find(|c| !is_space(c)) {
            let end = text[start..].find(is_space).map_or(text.len(), |length| start + length);
            let end = end + usize::from(text[end..].starts_with('\n'));
            self.encode_word(&text[start..end], ids);
            text = &text[end..];
        }
    }

    fn encode_word(&self, word: &str, ids: &mut Vec<u32>) {
        let symbol = |(at, c): (usize, char)| {
            *self.characters.get(&(c, at + c.len_utf8() == word.len())).unwrap_or(&NONE)
        };
        let symbols = word.char_indices().map(symbol).enumerate();
        let mut pieces: Vec<Piece> = symbols
            .map(|(at, symbol)| Piece { symbol, before: at.wrapping_sub(1), after: at + 1 })
            .collect();
        let merge = |pieces: &[Piece], at: usize| {
            let left = pieces.get(at)?;
            self.merges.get(&[left.symbol, pieces.get(left.after)?.symbol]).copied()
        };
        let entry = |pieces: &[Piece], at| merge(pieces, at).map(|[rank, _]| Reverse((rank, at)));
        let mut queue: BinaryHeap<_> =
            (0..pieces.len()).filter_map(|at| entry(&pieces, at)).collect();
        while let Some(Reverse((rank, at))) = queue.pop() {
            let Some([_, merged]) = merge(&pieces, at).filter(|now| now[0] == rank) else {
                continue;
            };
            let gone = pieces[at].after;
            let after = pieces[gone].after;
            (pieces[at].symbol, pieces[at].after, pieces[gone].symbol) = (merged, after, NONE);
            pieces.get_mut(after).into_iter().for_each(|next| next.before = at);
            queue.extend([pieces[at].before, at].into_iter().filter_map(|at| entry(&pieces, at)));
        }
        let left = std::iter::successors(pieces.first(), |piece| pieces.get(piece.after));
        ids.extend(left.map(|piece| *self.ids.get(piece.symbol as usize).unwrap_or(&self.unknown)));
    }
}

/// A part of a word, with the places of its neighbours.
struct Piece {
    symbol: u32,
    before: usize,
    after: usize,
}
