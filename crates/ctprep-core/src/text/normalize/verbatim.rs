//! Replaces mentions and links, and leaves the other characters as the author wrote them.
//!
//! They are looked for in a cleaned copy, so that every style hides the same names.

use std::ops::Range;

use super::placeholders::{self, Placeholder};
use super::style::Style;
use super::{Normalized, chars, emoji, entities};
use crate::text::ascii;

const OPENING: [char; 7] = ['(', '[', '"', '\'', '“', '‘', '.'];
const CLOSING: [char; 13] = [')', ']', '"', '\'', '”', '’', '.', ',', ':', ';', '!', '?', '…'];

/// The buffers for the cleaned copy.
#[derive(Debug, Default)]
pub(super) struct Verbatim {
    cleaned: String,
    /// For each of its bytes and for its end, the place in the post.
    origins: Vec<usize>,
}

impl Verbatim {
    pub fn write(&mut self, raw: &str, style: Style, out: &mut Normalized) {
        let text = &*entities::decode(raw);
        self.clean(text);
        let mut done = 0;
        placeholders::for_each(&self.cleaned, |placeholder, Range { start, end }| {
            let (start, end) = (self.origins[start].max(done), self.origins[end]);
            push_text(&text[done..start], style, out);
            let last_word = out.text.rsplit(' ').next().unwrap_or_default();
            out.space_due |= !last_word.trim_start_matches(OPENING).is_empty();
            out.push_word(placeholder, style);
            out.space_due = !is_only_punctuation(&text[end..]);
            done = end;
        });
        push_text(&text[done..], style, out);
    }

    fn clean(&mut self, text: &str) {
        self.cleaned.clear();
        self.origins.clear();
        let mut rest = text;
        while !rest.is_empty() {
            let at = text.len() - rest.len();
            let plain = super::plain_length(rest, self.cleaned.ends_with(' '));
            self.cleaned.push_str(&rest[..plain]);
            self.origins.extend(at..at + plain);
            let mut chars = rest[plain..].chars();
            if let Some((_, after)) = emoji::starting(chars.as_str()) {
                self.cleaned.push('\n');
                chars = after.chars();
            } else if let Some(c) = chars.next() {
                chars::push(c, chars.as_str(), &mut self.cleaned);
            }
            self.origins.resize(self.cleaned.len(), at + plain);
            rest = chars.as_str();
        }
        self.origins.push(text.len());
        self.cleaned.make_ascii_lowercase();
    }
}

/// Whether what is left of this word may stay against a placeholder, as in `@user's` or `http).`
fn is_only_punctuation(text: &str) -> bool {
    let text = text.strip_prefix("'s").or(text.strip_prefix("’s")).unwrap_or(text);
    text.trim_start_matches(CLOSING).chars().next().is_none_or(char::is_whitespace)
}

fn push_text(mut text: &str, style: Style, out: &mut Normalized) {
    // A bare `http` is no link to `placeholders`, but it is one that this style wrote.
    let link = Placeholder::Url.word(style);
    // How much of the text is left where that may stand next.
    let mut left_at_link = usize::MAX;
    loop {
        if left_at_link > text.len() {
            left_at_link = memchr::memmem::find(text.as_bytes(), link.as_bytes())
                .map_or(0, |at| text.len() - at);
        }
        // Most words are plain ASCII with one space between them, and go out together.
        let plain = ascii::printable(&text[..text.len() - left_at_link], true);
        if plain == text.len() {
            return out.push_text(text);
        }
        let (words, rest) = text.split_at(text[..plain].rfind(' ').map_or(0, |space| space + 1));
        out.push_text(words);
        let parts = rest.split_once(|c: char| c.is_whitespace() || c.is_control());
        let word = parts.map_or(rest, |(word, _)| word);
        let bare = word.trim_start_matches(OPENING);
        match bare.strip_prefix(link).filter(|rest| is_only_punctuation(rest)) {
            Some(rest) => {
                push_with_emoji(&word[..word.len() - bare.len()], out);
                out.push_word(Placeholder::Url, style);
                push_with_emoji(rest, out);
            }
            None => push_with_emoji(word, out),
        }
        let Some((_, rest)) = parts else { return };
        (text, out.space_due) = (rest, true);
    }
}

fn push_with_emoji(word: &str, out: &mut Normalized) {
    if word.is_empty() {
        return;
    }
    let start = out.begin(None);
    out.text.push_str(word);
    let mut rest = word;
    while let Some(at) = rest.find(|c: char| !c.is_ascii()) {
        rest = &rest[at..];
        let from = out.text.len() - rest.len();
        if let Some((_, after)) = emoji::starting(rest) {
            rest = after.trim_start_matches('\u{fe0f}');
            out.marks.push([from as u32, (start + word.len() - rest.len()) as u32]);
        } else {
            rest = &rest[rest.ceil_char_boundary(1)..];
        }
    }
}
