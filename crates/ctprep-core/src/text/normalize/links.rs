//! Where a link starts and ends. All text here is lower case.

use std::ops::Range;

use super::chars::is_word;
use super::runs::{ascii_length, ascii_set, is_in, is_name, last_run, run_length};
use crate::text::scripts::is_spaced_letter;

const SCHEMES: [&str; 3] = ["https:", "http:", "ftp:"];
/// Scrapers put this straight after the last word.
const PICTURES: &str = "pic.twitter.com";
const LONGEST_DOMAIN: usize = 253;

pub(super) fn is_host(c: char) -> bool {
    is_name(c) || c == '.' || c == '-'
}

fn is_path(c: char) -> bool {
    const SIGNS: u128 = ascii_set("/.-_~%?&=#+,;:!$'*@|[]");
    c.is_ascii_digit() || is_in(SIGNS, c) || is_spaced_letter(c)
}

fn ends_like_a_domain(text: &str) -> bool {
    !text.ends_with('.') && psl::suffix(text.as_bytes()).is_some_and(|suffix| suffix.is_known())
}

fn has_known_ending(domain: &str) -> bool {
    domain.contains('.') && ends_like_a_domain(domain)
}

/// The host name that `text` starts with, without the punctuation after it.
pub(super) fn leading_host(text: &str) -> &str {
    let text = &text[..text.floor_char_boundary(LONGEST_DOMAIN)];
    let ascii = ascii_length(text, |b| b.is_ascii_alphanumeric() | (b == b'.'));
    let run = &text[..ascii + run_length(&text[ascii..], is_host)];
    let gap = run.as_bytes().windows(2).position(|pair| matches!(pair, [b'.', b'.' | b'-']));
    run[..gap.unwrap_or(run.len())].trim_end_matches(['.', '-'])
}

/// The longest domain with a real ending that `text` starts with.
pub(super) fn leading_domain(text: &str) -> Option<&str> {
    let mut domain = leading_host(text);
    while !has_known_ending(domain) {
        domain = &domain[..domain.rfind(['.', '-'])?];
    }
    Some(domain)
}

/// The link whose scheme or domain ends at this slash.
pub(super) fn at_slash(text: &str, slash: usize) -> Option<Range<usize>> {
    let before = &text[..slash];
    if let Some(stem) = SCHEMES.iter().find_map(|scheme| before.strip_suffix(scheme)) {
        let rest = text[slash..].strip_prefix("//")?;
        // A cut link such as `https://t` is still no text.
        let start = text.len() - rest.len() + before_host(rest);
        return Some(stem.len()..start + link_length(&text[start..]));
    }
    let domain = if before.ends_with(PICTURES) { PICTURES } else { last_run(before, is_host) };
    let start = slash - domain.len();
    (domain.len() <= LONGEST_DOMAIN && has_known_ending(domain))
        .then(|| start..start + link_length(&text[start..]))
        .filter(|link| link.end > slash)
}

/// The length of what may stand between a scheme and a plain host name: the space that scrapers
/// put there, or a first label in a script without spaces.
fn before_host(text: &str) -> usize {
    if let Some(rest) = text.strip_prefix(' ') {
        return usize::from(leading_domain(rest).is_some());
    }
    let label = run_length(text, |c| c.is_alphanumeric() || c == '-');
    let is_label = !text[..label].is_ascii() && text[label..].starts_with('.');
    if is_label { label } else { 0 }
}

/// The length of a link at the start of `text` whose first letters were taken for the end of a
/// name: `://t.co/a` or `.twitter.com/a`.
pub(super) fn after_name(text: &str) -> Option<usize> {
    let rest = match text.strip_prefix('.') {
        Some(rest) => {
            let host = leading_host(rest);
            let has_path = rest[host.len()..].starts_with('/') && ends_like_a_domain(host);
            (has_path && !starts_link(rest)).then_some(rest)?
        }
        None => text.strip_prefix("://")?,
    };
    Some(text.len() - rest.len() + link_length(rest))
}

/// The link that starts with the `www.` at `start`.
pub(super) fn at_www(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let is_link = !text[..start].ends_with(is_name) && rest["www.".len()..].starts_with(is_name);
    is_link.then(|| start..start + link_length(rest))
}

/// The length of the host, port and path that `text` starts with.
fn link_length(text: &str) -> usize {
    let host = leading_host(text);
    let mut rest = &text[host.len()..];
    if let Some(port) = rest.strip_prefix(':').filter(|port| port.starts_with(char::is_numeric)) {
        rest = port.trim_start_matches(char::is_numeric);
    }
    let path = match rest.strip_prefix('/') {
        Some(code) if host == "t.co" || host == PICTURES => 1 + code_length(code),
        _ if rest.starts_with(['/', '?', '#']) => path_length(rest),
        _ => 0,
    };
    text.len() - rest.len() + path
}

/// Whether a link starts here, even with no space before it.
pub(super) fn starts_link(text: &str) -> bool {
    let has =
        |start: &str, next: &str| text.strip_prefix(start).is_some_and(|s| s.starts_with(next));
    has(PICTURES, "/") || has("http", "url") || SCHEMES.iter().any(|scheme| has(scheme, "//"))
}

/// `word`, which `text` starts with, up to any link that starts inside it.
pub(super) fn before_link<'a>(word: &'a str, text: &str) -> &'a str {
    let found = (0..word.len()).find(|&at| may_start_link(text, at) && starts_link(&text[at..]));
    &word[..found.unwrap_or(word.len())]
}

/// A quick look at two letters. One would match so often that the processor guesses wrongly.
#[inline(always)]
fn may_start_link(text: &str, at: usize) -> bool {
    let pair = text.as_bytes()[at..].first_chunk();
    pair.is_some_and(|pair| (pair == b"ht") | (pair == b"pi") | (pair == b"ft"))
}

/// Twitter's own short links hold only letters and digits, and perhaps a query.
fn code_length(text: &str) -> usize {
    let code =
        before_link(&text[..ascii_length(text, |byte| byte.is_ascii_alphanumeric())], text).len();
    let rest = &text[code..];
    let is_query = rest
        .strip_prefix('?')
        .is_some_and(|query| query.trim_start_matches(is_name).starts_with('='));
    code + if is_query { path_length(rest) } else { 0 }
}

/// A path takes brackets that it closes, and leaves its last punctuation to the sentence.
fn path_length(text: &str) -> usize {
    const ENDS: u128 = ascii_set("/=_#+-)");
    let (mut at, mut end, mut depth, mut in_name) = (0, 0, 0_usize, false);
    loop {
        let rest = &text[at..];
        let run = &rest[..ascii_length(rest, |byte| byte.is_ascii_alphanumeric())];
        // A link that is the value of a query belongs to this one.
        let skipped = run.len().min(1);
        let word = skipped + before_link(&run[skipped..], &rest[skipped..]).len();
        (at, end) = (at + word, if word > 0 { at + word } else { end });
        let Some(c) = text[at..].chars().next().filter(|_| word == run.len()) else { return end };
        match c {
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            _ if is_path(c) => {}
            // Markdown escapes the underscores of a name.
            '\\' if text[at + 1..].starts_with('_') => {}
            // Text without spaces may run on after a link, but a whole segment is a page's name.
            _ if is_word(c) && (in_name || at > 1 && text[..at].ends_with(['/', '='])) => {
                in_name = true
            }
            _ => return end,
        }
        in_name &= is_word(c) || c == '_';
        at += c.len_utf8();
        if is_word(c) || is_in(ENDS, c) {
            end = at;
        }
    }
}
