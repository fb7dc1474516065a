//! The text that a browser shows for HTML or Markdown.

use std::fmt::Write;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Whether `text` has the paragraphs, links or line breaks that a server puts in a post.
pub(super) fn is_html(text: &str) -> bool {
    text.starts_with("<p>") && text.trim_end().ends_with("</p>")
        || text.contains("<a href=") && text.contains("</a>")
        || ["<br>", "<br/>", "<br />"].iter().any(|tag| text.contains(tag))
}

/// Servers clean a post's HTML down to a few tags, so no tree need be built. A paragraph or
/// `<br>` is a line break. Mastodon's spans cut mentions and links in pieces, which join again.
pub(super) fn html(mut source: &str) -> Option<String> {
    const BLOCKS: [&str; 10] =
        ["p", "br", "div", "li", "pre", "blockquote", "h1", "h2", "h3", "tr"];
    memchr::memchr2(b'<', b'&', source.as_bytes())?;
    let mut out = String::with_capacity(source.len());
    while let Some((before, rest)) = source.split_once('<') {
        out += &htmlize::unescape(before);
        let name = rest.strip_prefix('/').unwrap_or(rest);
        let name = name.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or(name);
        let is_tag = name.starts_with(|c: char| c.is_ascii_alphabetic());
        match is_tag.then(|| tag_length(rest)).flatten() {
            Some(length) => {
                let is_block = BLOCKS.iter().any(|block| block.eq_ignore_ascii_case(name));
                if is_block && !out.is_empty() && (name == "br" || !out.ends_with('\n')) {
                    out.push('\n');
                }
                source = &rest[length..];
            }
            None => {
                out.push('<');
                source = rest;
            }
        }
    }
    out += &htmlize::unescape(source);
    out.truncate(out.trim_end().len());
    Some(out)
}

/// How far a tag goes on after its `<`. Another `<` ends the search, which keeps it linear.
fn tag_length(rest: &str) -> Option<usize> {
    let end = memchr::memchr2(b'<', b'>', rest.as_bytes())?;
    (rest.as_bytes()[end] == b'>').then_some(end + 1)
}

/// Whether `text` has `[words](address)`, which people type only where it becomes a link.
pub(in crate::read) fn has_markdown_link(text: &str) -> bool {
    text.split_once('[').is_some_and(|(_, rest)| rest.contains("](http") || rest.contains("](/"))
}

/// A link gives its words and then its address. `None` if the text has no markup.
pub(super) fn markdown(source: &str) -> Option<String> {
    let has_markup = source.bytes().fold(false, |any, byte| {
        any | matches!(byte, b'*' | b'_' | b'\\' | b'`' | b'~' | b'&' | b'>' | b'#' | b']')
    });
    has_markup.then_some(())?;
    let source = htmlize::unescape_attribute(source);
    let mut out = String::with_capacity(source.len());
    // The next number of each open list, and where each open link's words start.
    let (mut lists, mut links) = (Vec::new(), Vec::new());
    for event in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                out.extend(text.split('\u{200b}'));
            }
            Event::SoftBreak | Event::HardBreak => out.push('\n'),
            Event::Start(Tag::List(first)) => {
                end_line(&mut out);
                lists.push(first);
            }
            Event::End(TagEnd::List(_)) => drop(lists.pop()),
            Event::Start(Tag::Item) => {
                if let Some(Some(number)) = lists.last_mut() {
                    let _ = write!(out, "{number}. ");
                    *number += 1;
                }
            }
            Event::Start(Tag::Link { dest_url, .. }) => links.push((out.len(), dest_url)),
            Event::End(TagEnd::Link) => {
                // An address within Reddit may be a profile's, which no link finder would see.
                if let Some((start, address)) = links.pop()
                    && address.starts_with("http")
                    && out[start..] != *address
                {
                    let _ = write!(out, " {address} ");
                }
            }
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => end_line(&mut out),
            _ => {}
        }
    }
    out.truncate(out.trim_end().len());
    Some(out)
}

fn end_line(out: &mut String) {
    if !out.is_empty() && !out.ends_with('\n') {
        out.push('\n');
    }
}
