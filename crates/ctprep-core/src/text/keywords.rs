//! Finds keywords in raw text, whatever their case, accents or width.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};

use crate::error::{Error, Result, require};
use crate::text::ascii;
use crate::text::normalize::chars::{self, Folded};
use crate::text::normalize::entities;
use crate::text::scripts::{is_spaced_letter, joins_prefixes};

/// Finds keywords where a word starts, or anywhere in a hashtag.
#[derive(Debug)]
pub struct Keywords {
    finder: AhoCorasick,
    /// Whether each keyword is ASCII, and so is nearly always found without folding the text.
    are_plain: bool,
}

impl Keywords {
    /// A finder for these keywords.
    pub fn new(keywords: &[String]) -> Result<Self> {
        let folded: Vec<String> = keywords.iter().map(|keyword| fold(keyword.trim())).collect();
        let usable = !folded.is_empty() && folded.iter().all(|keyword| !keyword.is_empty());
        require(usable, "--keywords has an empty keyword; --no-keywords turns the filter off")?;
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
        let finder =
            builder.build(folded).map_err(|e| Error::Option(format!("--keywords: {e}")))?;
        Ok(Self { finder, are_plain: keywords.iter().all(|keyword| keyword.is_ascii()) })
    }

    /// Whether `text` has a keyword, however it is styled. Adds the number of each to `hits`, once.
    pub fn occur_in(&self, text: &str, hits: &mut Vec<usize>) -> bool {
        self.find(text, hits);
        let is_settled = self.are_plain && !hits.is_empty();
        if !is_settled && (text.contains('&') || ascii::printable(text, false) < text.len()) {
            self.find(&fold(&entities::decode(text)), hits);
        }
        !hits.is_empty()
    }

    fn find(&self, text: &str, hits: &mut Vec<usize>) {
        // The end of the last word that was looked at and whether it is a hashtag, so that a long
        // word is searched once.
        let (mut word_end, mut is_tag) = (0, false);
        for found in self.finder.find_overlapping_iter(text) {
            let (before, rest) = text.split_at(found.start());
            let is_inside = before.ends_with(is_spaced_letter)
                && rest.starts_with(|c| is_spaced_letter(c) && !joins_prefixes(c));
            if is_inside && found.start() >= word_end {
                let in_tag = |c| chars::is_word(c) || c == '_';
                word_end = text.len() - rest.trim_start_matches(in_tag).len();
                is_tag = before.trim_end_matches(in_tag).ends_with('#');
            }
            if (is_tag || !is_inside) && !hits.contains(&found.pattern().as_usize()) {
                hits.push(found.pattern().as_usize());
            }
        }
    }
}

/// Plain letters without accents, and ASCII punctuation. Symbols stay, since a keyword may be one.
/// ASCII keeps its case, which the search ignores.
fn fold(mut text: &str) -> String {
    let (mut out, mut unstyled) = (String::with_capacity(text.len()), String::new());
    let mut may_compose = false;
    loop {
        let after_space = out.ends_with(' ');
        text = if after_space { text.trim_start_matches(' ') } else { text };
        let (plain, rest) = text.split_at(ascii::printable(text, true));
        out.push_str(plain);
        let mut following = rest.chars();
        let Some(c) = following.next() else { break };
        text = following.as_str();
        unstyled.clear();
        match chars::fold(c, &mut unstyled) {
            Folded::Space if unstyled.is_empty() && out.ends_with(' ') => {}
            Folded::Space => out.extend([&unstyled, " "]),
            Folded::Symbol => out.push(c),
            _ if unstyled.is_ascii() => out.push_str(&unstyled),
            _ => {
                may_compose |= c >= '\u{900}';
                let nfkd = DecomposingNormalizerBorrowed::new_nfkd();
                let letters = nfkd.normalize_iter(unstyled.chars()).flat_map(char::to_lowercase);
                letters.for_each(|letter| push_bare(letter, &mut out));
            }
        }
    }
    // Left apart, a Korean or Japanese syllable would match the start of another.
    if may_compose { ComposingNormalizerBorrowed::new_nfc().normalize(&out).into() } else { out }
}

/// Appends a decomposed, lower-case character as people type it without its accent. The marks of
/// Indian scripts, Thai and Japanese make other letters, so they stay.
fn push_bare(c: char, out: &mut String) {
    out.push_str(match c {
        '\u{300}'..='\u{36f}' => "",
        // The optional vowels of Hebrew and Arabic, and the stroke that stretches a word.
        '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{670}' | 'ـ' => "",
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'ø' => "o",
        'ł' => "l",
        'đ' => "d",
        'ħ' => "h",
        'ı' => "i",
        'ς' => "σ",
        // Persian and Arabic keyboards differ in these two.
        'ی' => "ي",
        'ک' => "ك",
        _ => return out.push(c),
    });
}
