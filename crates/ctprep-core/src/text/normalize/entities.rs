//! HTML entities. The rules for attributes spare `&copy=1` in a link and `R&regulation` in prose.

use std::borrow::Cow;

use htmlize::unescape_attribute;

const AMPERSAND: &str = "&amp;";

/// `text` with its entities decoded, however often they were escaped, as in `&amp;amp;lt;`.
pub(crate) fn decode(text: &str) -> Cow<'_, str> {
    let mut ampersands = memchr::memchr_iter(b'&', text.as_bytes()).peekable();
    if ampersands.peek().is_none() {
        return text.into();
    }
    if !ampersands.any(|at| text[at..].strip_prefix(AMPERSAND).is_some_and(ends_entity)) {
        return unescape_attribute(text);
    }
    let mut pieces = text.split(AMPERSAND);
    let mut once = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces.map(|piece| piece.trim_start_matches("amp;")) {
        once.extend([if ends_entity(piece) { "&" } else { AMPERSAND }, piece]);
    }
    unescape_attribute(once)
}

/// Whether `text` starts like an entity without its `&`. The semicolon tells `&amp;not;` from
/// "and not".
fn ends_entity(text: &str) -> bool {
    let name = text.strip_prefix('#').unwrap_or(text);
    let rest = name.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    rest.len() < name.len() && rest.starts_with(';')
}

/// Whether the `&` that `text` starts with would be decoded.
pub(super) fn starts_entity(text: &str) -> bool {
    let length = text[1..].find(['&', ' ']).map_or(text.len(), |at| at + 1);
    length > 2 && unescape_attribute(&text[..length]) != text[..length]
}
