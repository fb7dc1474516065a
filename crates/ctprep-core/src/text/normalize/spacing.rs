//! The spaces that the normaliser adds to running text.

use super::chars::is_word;
use super::entities::starts_entity;
use crate::text::ascii;
use crate::text::scripts::is_ideographic;

/// Whether any part of this post may need [`push`]. Chinese and Japanese characters start with a
/// higher byte than those of nearly all other scripts, and so does a full-width `&`.
pub(super) fn may_apply(post: &str) -> bool {
    ascii::has_byte_in(post, [(b'&', b'&'), (0xe3, 0xf0)])
}

/// Appends `text` to `out`, with a space after each Chinese or Japanese sentence, so that it can be
/// split off. An `&` gets one if cleaning has made an entity of it, which a second pass would decode.
pub(super) fn push(text: &str, out: &mut String) {
    let mut done = 0;
    for at in memchr::memchr_iter(b'&', text.as_bytes()) {
        if starts_entity(&text[at..]) {
            push_sentences(&text[done..=at], out);
            out.push(' ');
            done = at + 1;
        }
    }
    push_sentences(&text[done..], out);
}

fn push_sentences(text: &str, out: &mut String) {
    let (mut done, mut end) = (0, if text.is_ascii() { text.len() } else { 0 });
    while let Some(offset) = memchr::memchr3(b'.', b'!', b'?', &text.as_bytes()[end..]) {
        let (before, rest) = text.split_at(end + offset);
        let after_stops = rest.trim_start_matches(['.', '!', '?']);
        let after = after_stops.trim_start_matches([']', ')', '>', '"', '\'']);
        end = text.len() - after.len();
        let (follows, precedes) =
            (before.ends_with(is_ideographic), after.starts_with(is_ideographic));
        let ends_sentence = match &rest[..rest.len() - after_stops.len()] {
            "." => follows && precedes,
            stops => {
                let opens = after.starts_with(|c| is_word(c) || "[(<".contains(c));
                !stops.ends_with('.') && (precedes || follows && opens)
            }
        };
        if ends_sentence {
            out.extend([&text[done..end], " "]);
            done = end;
        }
    }
    out.push_str(&text[done..]);
}
