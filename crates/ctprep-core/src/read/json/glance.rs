//! The id and time of a v1.1 tweet, which are its first hundred bytes of several thousand.

use memchr::memmem::Finder;

use crate::read::block::{Block, Item};
use crate::read::dates;
use crate::read::fields::Field;

impl Block {
    /// Shows `is_wanted` the id and time of each tweet that starts as Twitter wrote it. Those that
    /// it does not want become notices, and are never parsed.
    pub(crate) fn sift(&mut self, mut is_wanted: impl FnMut(&str, i64) -> bool) {
        let Some(source) = &self.source else { return };
        if ![Field::Text, Field::Id, Field::Time].into_iter().all(|f| source.wanted.is_usual(f)) {
            return;
        }
        let (joint, mut last) = (Finder::new("}{"), ("", None));
        for (_, item) in &mut self.items {
            let Item::Json(range) = item else { continue };
            let record = self.bytes[range.clone()].trim_ascii();
            // A line that is cut, or that holds several tweets, needs the parser.
            if let Some((id, time)) = start(record)
                && record.ends_with(b"}")
                && joint.find(record).is_none()
            {
                if time != last.0 {
                    last = (time, dates::parse(time, None).ok());
                }
                if last.1.is_some_and(|time| !is_wanted(id, time)) {
                    *item = Item::Notice;
                }
            }
        }
    }
}

fn start(record: &[u8]) -> Option<(&str, &str)> {
    let (time, rest) = value(record, b"{", b"\"created_at\":")?;
    let (_, rest) = value(rest, b",", b"\"id\":")?;
    let (id, rest) = value(rest, b",", b"\"id_str\":")?;
    let next = rest.strip_prefix(b",")?.trim_ascii_start();
    let is_tweet = next.starts_with(b"\"text\":") || next.starts_with(b"\"full_text\":");
    let (id, time) = (unquoted(id)?, unquoted(time)?);
    (is_tweet && !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_digit()))
        .then_some((id, time))
}

/// The value after `sign` and `key` up to the next comma, and the text from that comma on.
fn value<'a>(text: &'a [u8], sign: &[u8], key: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let text = text.strip_prefix(sign)?.trim_ascii_start().strip_prefix(key)?.trim_ascii_start();
    Some(text.split_at(memchr::memchr(b',', text)?))
}

fn unquoted(value: &[u8]) -> Option<&str> {
    str::from_utf8(value.strip_prefix(b"\"")?.strip_suffix(b"\"")?).ok()
}
