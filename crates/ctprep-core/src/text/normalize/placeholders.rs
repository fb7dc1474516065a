//! Finds what names a person or a page: mentions, addresses, links, and the markers of data sets
//! that were anonymised before. All text here is lower case.

use std::ops::Range;

use super::runs::is_name;
use super::style::Style;
use super::{links, mentions};
use crate::text::ascii::Patterns;

/// A word that stands for something removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placeholder {
    User,
    Url,
}

impl Placeholder {
    pub const ALL: [Self; 2] = [Self::User, Self::Url];

    pub fn word(self, style: Style) -> &'static str {
        let words = match style {
            Style::CtBert => ["twitteruser", "twitterurl"],
            Style::Cardiff => ["@user", "http"],
            Style::Bertweet => ["@USER", "HTTPURL"],
        };
        words[self as usize]
    }
}

/// Every placeholder holds one of these, so the text between them needs no closer look.
const CLUES: Patterns<8> =
    Patterns::new(["@", "/", "www.", "<u", "httpurl", "twitteru", ".bsky.", ".brid.gy"]);

/// Calls `visit` with each placeholder of `text`, in order.
pub(super) fn for_each(text: &str, mut visit: impl FnMut(Placeholder, Range<usize>)) {
    let mut done = 0;
    while let Some((placeholder, range)) = first(&text[done..]) {
        visit(placeholder, done + range.start..done + range.end);
        done += range.end;
        if placeholder == Placeholder::User
            && let Some(length) = links::after_name(&text[done..])
        {
            visit(Placeholder::Url, done..done + length);
            done += length;
        }
    }
}

fn first(text: &str) -> Option<(Placeholder, Range<usize>)> {
    let mut searched = 0;
    loop {
        let (start, clue) = CLUES.find(text, searched)?;
        searched = start + clue.len();
        let (before, rest, after) = (&text[..start], &text[start..], &text[searched..]);
        let user = |range| (Placeholder::User, range);
        let url = |range| (Placeholder::Url, range);
        let spelled = |word: &str| rest.starts_with(word).then(|| start..start + word.len());
        let found = match clue {
            "@" => mentions::at_sign(before, after).map(user),
            "/" => links::at_slash(text, start)
                .map(url)
                .or_else(|| mentions::at_slash(before, after).map(user)),
            "www." => links::at_www(text, start).map(url),
            "<u" => spelled("<user>").map(user).or_else(|| spelled("<url>").map(url)),
            // Anonymised sets put HTTPURL where a link was, even against the word before.
            "httpurl" => Some(url(start..searched)),
            "twitteru" => Placeholder::ALL.into_iter().find_map(|placeholder| {
                let range = spelled(placeholder.word(Style::CtBert))?;
                let after = &text[range.end..];
                let ends = !after.starts_with(is_name) || links::starts_link(after);
                (ends && !before.ends_with(is_name)).then_some((placeholder, range))
            }),
            _ => mentions::at_host(before, rest).map(|name| {
                let slash = text[name.end..].starts_with('/').then_some(name.end);
                slash.and_then(|slash| links::at_slash(text, slash)).map_or(user(name), url)
            }),
        };
        if found.is_some() {
            return found;
        }
    }
}
