//! Finds what names a person or a page: mentions, addresses, links, and the markers of data sets
//! that were anonymised before. All text here is lower case.

use std::ops::Range;

use super::chars::is_spaced_letter;
use super::links;
use crate::text::ascii::Patterns;

/// A word that stands for something removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placeholder {
    User,
    Url,
}

impl Placeholder {
    pub const ALL: [Self; 2] = [Self::User, Self::Url];

    pub fn word(self) -> &'static str {
        match self {
            Self::User => "twitteruser",
            Self::Url => "twitterurl",
        }
    }
}

/// Every placeholder holds one of these, so the text between them needs no closer look.
const CLUES: Patterns<8> =
    Patterns::new(["@", "/", "www.", "<user>", "<url>", "httpurl", "twitterurl", "twitteruser"]);

/// The first placeholder at or after `from`, which counts as the start of a word.
pub(super) fn find(text: &str, from: usize) -> Option<(Placeholder, Range<usize>)> {
    let text = &text[from..];
    let mut searched = 0;
    loop {
        let (start, clue) = CLUES.find(text, searched)?;
        let range = start..start + clue.len();
        let (before, after) = (&text[..start], &text[range.end..]);
        let user = |range| (Placeholder::User, range);
        let url = |range| (Placeholder::Url, range);
        let alone = || !before.ends_with(is_name) && !after.starts_with(is_name);
        let found = match clue {
            "@" => address(before, after).or_else(|| mention(before, after)).map(user),
            "/" => links::at_slash(text, start)
                .map(url)
                .or_else(|| reddit_name(before, after).map(user)),
            "www." => links::at_www(text, start).map(url),
            "<user>" => Some(user(range)),
            "<url>" => Some(url(range)),
            "twitteruser" => alone().then(|| user(range)),
            // Anonymised sets put HTTPURL where a link was, even against the word before.
            "httpurl" => Some(url(range)),
            _ => alone().then(|| url(range)),
        };
        if let Some((placeholder, range)) = found {
            return Some((placeholder, from + range.start..from + range.end));
        }
        searched = start + clue.len();
    }
}

pub(super) fn is_name(c: char) -> bool {
    c.is_ascii_digit() || c == '_' || is_spaced_letter(c)
}

/// The length of the run at the start of `text` whose characters are all `allowed`.
pub(super) fn run_length(text: &str, allowed: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(allowed).len()
}

/// The run of `allowed` characters at the end of `text`, from its first letter or digit and after
/// any ellipsis.
pub(super) fn last_run(text: &str, allowed: impl Fn(char) -> bool) -> &str {
    let run = &text[text.trim_end_matches(allowed).len()..];
    run.rsplit("..").next().unwrap_or(run).trim_start_matches(|c| !is_name(c))
}

/// An e-mail address around an `@`.
fn address(before: &str, after: &str) -> Option<Range<usize>> {
    if !before.ends_with(is_name) {
        return None;
    }
    let domain = links::leading_domain(after)?;
    let local = last_run(before, |c| is_name(c) || ".+-%".contains(c));
    Some(before.len() - local.len()..before.len() + 1 + domain.len())
}

/// `@name`, with the domain that Bluesky and Mastodon add.
fn mention(before: &str, after: &str) -> Option<Range<usize>> {
    let start = before.len();
    if after.starts_with("<user>") {
        return Some(start..start + "@<user>".len());
    }
    let (name, mut rest) = after.split_at(run_length(after, is_name));
    let is_face = name == "_" && rest.starts_with('@');
    if name.is_empty() || is_face || rest.starts_with("://") || inside_word(before) {
        return None;
    }
    if let Some(domain) = links::leading_domain(after).filter(|domain| is_handle(domain)) {
        rest = &after[domain.len()..];
    }
    if let Some(domain) = rest.strip_prefix('@').and_then(links::leading_domain) {
        rest = &rest[1 + domain.len()..];
    }
    Some(start..start + 1 + after.len() - rest.len())
}

/// Whether an `@` after `before` is part of a word, as in `me@home` or `f*@k`, but not `rt@name`.
fn inside_word(before: &str) -> bool {
    let is_whole = |stem: Option<&str>| stem.is_some_and(|stem| !stem.ends_with(is_name));
    if before.ends_with(is_name) {
        return !is_whole(before.strip_suffix("rt"));
    }
    let censored = before.strip_suffix(['!', '#', '$', '%', '&', '*', '@']);
    is_whole(censored.and_then(|stem| stem.strip_suffix(|c: char| c.is_ascii_alphabetic())))
}

/// Tells `@nytimes.com` from `@bob.it was`, where a space is missing after a full stop.
fn is_handle(domain: &str) -> bool {
    const ENDINGS: [&str; 12] =
        ["com", "org", "net", "edu", "gov", "info", "io", "co", "dev", "app", "xyz", "social"];
    domain.split_once('.').is_some_and(|(_, rest)| rest.contains('.') || ENDINGS.contains(&rest))
}

/// Reddit's `u/name` or `/u/name` around a slash.
fn reddit_name(before: &str, after: &str) -> Option<Range<usize>> {
    let stem = before.strip_suffix('u')?;
    let stem = stem.strip_suffix('/').unwrap_or(stem);
    let inside = stem.strip_suffix('.').unwrap_or(stem).ends_with(is_name);
    let name = run_length(after, |c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    (name >= 3 && !inside).then(|| stem.len()..before.len() + 1 + name)
}
