//! Characters that a programming language spelled out when it saved a text.

/// Whether `text` is how Python prints bytes. A tool may have cut off the end.
pub(super) fn is_python_bytes(text: &str) -> bool {
    match text.trim_ascii().as_bytes() {
        [b'b', open @ (b'\'' | b'"'), .., last] => last == open || text.contains("\\x"),
        _ => false,
    }
}

pub(super) fn python_bytes(text: &str) -> String {
    let text = text.trim_ascii();
    let inner = &text[2..];
    unescape(inner.strip_suffix(&text[1..2]).unwrap_or(inner))
}

/// Whether `text` has `\n`, or `\u` and four digits.
pub(in crate::read) fn has_backslash_escape(text: &str) -> bool {
    let is_escape = |rest: &str| rest.starts_with('n') || hex(rest, "u", 4).is_some();
    text.split('\\').skip(1).any(is_escape)
}

pub(super) fn backslashes(text: &str) -> Option<String> {
    text.contains('\\').then(|| unescape(text))
}

pub(super) fn json_string(text: &str) -> Option<String> {
    Some(unescape(text.trim_ascii().strip_prefix('"')?.strip_suffix('"')?))
}

/// The number that `digits` hexadecimal digits after `prefix` spell.
fn hex(text: &str, prefix: &str, digits: usize) -> Option<u32> {
    let digits = text.strip_prefix(prefix)?.get(..digits)?;
    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

/// Text under construction, from characters, UTF-8's bytes and UTF-16's halves.
#[derive(Default)]
struct Decoded {
    bytes: Vec<u8>,
}

impl Decoded {
    /// A half is stored as UTF-8 would store it if it could, which is also how R spells one.
    fn push(&mut self, code: u32) {
        match char::from_u32(code) {
            Some(c) => self.bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
            None if code < 0xe000 => {
                self.bytes.extend([
                    0xed,
                    0x80 | (code >> 6 & 0x3f) as u8,
                    0x80 | (code & 0x3f) as u8,
                ]);
            }
            None => {}
        }
    }

    /// Joins the halves. What is then still no character is dropped.
    fn finish(self) -> String {
        let bytes = match String::from_utf8(self.bytes) {
            Ok(text) => return text,
            Err(error) => error.into_bytes(),
        };
        let (mut joined, mut rest) = (Self::default(), &bytes[..]);
        while let [first, after @ ..] = rest {
            if let [0xed, a @ 0xa0..=0xaf, b, 0xed, c @ 0xb0..=0xbf, d, ref after @ ..] = *rest {
                let half = |high: u8, low: u8| u32::from(high & 0xf) << 6 | u32::from(low & 0x3f);
                joined.push(0x10000 + (half(a, b) << 10 | half(c, d)));
                rest = after;
            } else {
                joined.bytes.push(*first);
                rest = after;
            }
        }
        joined.bytes.utf8_chunks().map(|chunk| chunk.valid()).collect()
    }
}

/// Undoes the escapes of Python and JSON. A backslash before anything else stays.
fn unescape(mut text: &str) -> String {
    let mut out = Decoded { bytes: Vec::with_capacity(text.len()) };
    while let Some((before, rest)) = text.split_once('\\') {
        out.bytes.extend(before.as_bytes());
        let taken = if let Some(byte) = hex(rest, "x", 2) {
            out.bytes.push(byte as u8);
            3
        } else if let Some(unit) = hex(rest, "u", 4) {
            out.push(unit);
            5
        } else if let Some(code) = hex(rest, "U", 8) {
            out.push(code);
            9
        } else {
            let (byte, taken) = match rest.bytes().next() {
                Some(b'n') => (b'\n', 1),
                Some(b'r') => (b'\r', 1),
                Some(b't') => (b'\t', 1),
                Some(same @ (b'\\' | b'\'' | b'"' | b'/')) => (same, 1),
                _ => (b'\\', 0),
            };
            out.bytes.push(byte);
            taken
        };
        text = &rest[taken..];
    }
    out.bytes.extend(text.as_bytes());
    out.finish()
}

pub(super) fn has_r_escape(text: &str) -> bool {
    let starts =
        |at: usize| ["<U+", "<ed><", "<f0><", "<e2><"].iter().any(|s| text[at..].starts_with(s));
    memchr::memchr_iter(b'<', text.as_bytes()).any(starts)
}

/// R writes a character that its locale lacks as `<U+2019>`, and a stray byte as `<e2>`. After
/// such a byte, `<U+0080>` is the next byte.
pub(super) fn r(mut text: &str) -> Option<String> {
    has_r_escape(text).then_some(())?;
    let (mut out, mut bytes_due) = (Decoded::default(), 0);
    while let Some((before, rest)) = text.split_once('<') {
        out.bytes.extend(before.as_bytes());
        let closed = |prefix: &str, digits: usize| {
            let after = rest.get(prefix.len() + digits..)?.strip_prefix('>')?;
            Some((hex(rest, prefix, digits)?, after))
        };
        let code = closed("U+", 4).or_else(|| closed("U+", 8));
        let next_byte = code.filter(|&(code, _)| bytes_due > 0 && before.is_empty() && code < 0xc0);
        if let Some((byte, after)) = closed("", 2).filter(|&(byte, _)| byte >= 0x80).or(next_byte) {
            out.bytes.push(byte as u8);
            let length = (byte as u8).leading_ones();
            bytes_due = if length > 1 { length - 1 } else { u32::saturating_sub(bytes_due, 1) };
            text = after;
        } else {
            let (code, after) = code.unwrap_or((u32::from('<'), rest));
            out.push(code);
            (text, bytes_due) = (after, 0);
        }
    }
    out.bytes.extend(text.as_bytes());
    Some(out.finish())
}
