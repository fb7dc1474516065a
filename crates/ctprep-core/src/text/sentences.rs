//! Splits normalised text into sentences where spaCy's rule-based sentencizer would.
//!
//! spaCy ends a sentence at a `.`, `!` or `?` that its tokenizer splits off a word, and starts the
//! next at the first token that is not punctuation. We split only at spaces, so the sentences
//! joined by spaces are the text again and no emoji name is cut.

use std::ops::Range;

use crate::text::normalize::{Placeholder, Style};

/// Words whose full stop ends no sentence, besides initials such as `j.` and `u.s.`.
const ABBREVIATIONS: [&str; 19] = [
    "co", "dr", "drs", "gen", "gov", "govs", "jr", "lt", "mr", "mrs", "ms", "ph.d", "pres", "prof",
    "rep", "sen", "sr", "st", "vs",
];

/// Calls `emit` with each sentence of `text`.
pub fn split<'a>(text: &'a str, mut emit: impl FnMut(&'a str)) {
    // A sentence is held back until we know that the next is not a placeholder that joins it.
    let mut held = 0..0;
    let mut release = |range: Range<usize>| {
        Some(text[range].trim_ascii()).filter(|sentence| !sentence.is_empty()).map(&mut emit)
    };
    stretches(text, |next| {
        if !is_lone_placeholder(text[next.clone()].trim_ascii()) {
            release(std::mem::replace(&mut held, next.clone()));
        }
        held.end = next.end;
    });
    release(held);
}

/// Calls `emit` with the stretches of `text` between the ends of sentences.
fn stretches(text: &str, mut emit: impl FnMut(Range<usize>)) {
    let bytes = text.as_bytes();
    let word_end = |at: usize| memchr::memchr(b' ', &bytes[at..]).map_or(text.len(), |n| at + n);
    let (mut start, mut at) = (0, 0);
    while let Some(offset) = memchr::memchr3(b'.', b'!', b'?', &bytes[at..]) {
        let word_start = memchr::memrchr(b' ', &bytes[..at + offset]).map_or(0, |n| n + 1);
        at = word_end(at + offset);
        if !ends_sentence(&text[word_start..at]) {
            continue;
        }
        while at < text.len() && is_punctuation_only(&text[at + 1..word_end(at + 1)]) {
            at = word_end(at + 1);
        }
        if bytes.get(at + 1).is_some_and(|&next| next != b'#') {
            emit(start..at);
            start = at + 1;
        }
    }
    emit(start..text.len());
}

fn is_lone_placeholder(sentence: &str) -> bool {
    let word = sentence.trim_start_matches(|c: char| c.is_ascii_digit()).trim_ascii_start();
    // Cardiff's `http` is left out, because it is an ordinary word in the other styles.
    let is_in = |style| Placeholder::ALL.iter().any(|placeholder| placeholder.word(style) == word);
    is_in(Style::CtBert) || is_in(Style::Bertweet) || word == Placeholder::User.word(Style::Cardiff)
}

/// ASCII punctuation as Unicode sees it; the rest, such as `$` and `|`, are symbols.
fn is_punctuation_only(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_punctuation() && !b"$+<=>^`|~".contains(&byte))
}

/// Whether spaCy splits a `.`, `!` or `?` off the end of `word`.
fn ends_sentence(word: &str) -> bool {
    let mut stem = word;
    loop {
        if stem.ends_with("..") {
            stem = stem.trim_end_matches('.');
        } else if let Some(rest) = stem.strip_suffix('.') {
            return !is_abbreviation(rest) && !rest.ends_with(['/', '$', '@', '=', '~', '^']);
        } else if stem.ends_with(['!', '?']) {
            return true;
        } else if let Some(rest) = stem.strip_suffix(|c| ",:;()[]{}<>_#*&'\"`".contains(c)) {
            stem = rest;
        } else {
            return false;
        }
    }
}

/// Whether `stem`, which had a full stop after it, is an abbreviation.
fn is_abbreviation(stem: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '.' || c == '\'';
    let word = &stem[stem.trim_end_matches(in_word).len()..];
    let word = word.trim_start_matches('\'');
    // The digits of `10a.m.` do not hide its initials.
    let initials =
        if word.contains('.') { word.trim_start_matches(char::is_numeric) } else { word };
    initials
        .split('.')
        .all(|part| matches!(part.as_bytes(), [letter] if letter.is_ascii_alphabetic()))
        || ABBREVIATIONS.iter().any(|known| known.eq_ignore_ascii_case(word))
}
