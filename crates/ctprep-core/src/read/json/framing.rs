//! Finds where each JSON record starts and ends, without parsing it.

use std::io;

use jiter::Jiter;

use super::structure::nested_length;
use crate::read::block::Item;
use crate::read::window::Window;
use crate::read::{Block, MAX_RECORD, Splitter};

/// How an object starts that was encoded again as a string.
const ENCODED: &[u8] = br#""{\""#;
/// Telegram writes a whole chat as one object, which may be far larger than a record.
const MESSAGES: &[u8] = br#""messages": ["#;

pub(in crate::read) enum Framing {
    /// One record a line.
    Lines,
    /// Objects laid out in any other way: indented, end to end, or in arrays.
    Values,
}

/// How the text that starts with `sample` is framed, if it is JSON.
pub(in crate::read) fn framing(sample: &[u8]) -> Option<Framing> {
    let lines = sample.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let lines: Vec<&[u8]> = lines.take(20).map(<[u8]>::trim_ascii_end).collect();
    let is_record =
        |line: &&&[u8]| line.starts_with(b"{") && line.ends_with(b"}") || line.starts_with(ENCODED);
    let mut start = sample.iter().filter(|byte| !byte.is_ascii_whitespace());
    let first_bytes: Vec<u8> = start.clone().take(5).copied().collect();
    if first_bytes == b"[\"{\\\"" {
        return Some(Framing::Values);
    } else if first_bytes == b"\"[{\\\"" {
        return Some(Framing::Lines);
    }
    match [start.next()?, start.next().unwrap_or(&b'}')] {
        [b'[', b'{' | b']'] => Some(Framing::Values),
        [b'{', b'"' | b'}'] => {
            let mut first = Jiter::new(lines[0]).with_allow_inf_nan();
            let is_whole = first.next_skip().is_ok() && first.finish().is_ok();
            let by_line = is_whole || lines[1..].iter().any(|line| is_record(&line));
            Some(if by_line { Framing::Lines } else { Framing::Values })
        }
        // The first line may be the cut end of a record, or a collector's log message.
        _ if 3 * lines.iter().filter(is_record).count() >= lines.len() => Some(Framing::Lines),
        // Or it may be a title above an array, or above indented objects.
        _ => {
            let is_array = |line: &&[u8]| line.starts_with(b"[{\"") && line.ends_with(b"}]");
            let is_member = |line: &&&[u8]| {
                let key = line.trim_ascii_start().strip_prefix(b"\"").filter(|_| line[0] != b'"');
                key.is_some_and(|key| memchr::memmem::find(key, b"\":").is_some())
            };
            let is_indented = 2 * lines.iter().filter(is_member).count() > lines.len();
            (is_indented || lines.last().is_some_and(is_array)).then_some(Framing::Values)
        }
    }
}

/// Whether `sample` starts with a JSON list that ends its line, or goes on beyond the sample.
pub(in crate::read) fn is_list(sample: &[u8]) -> bool {
    let mut list = Jiter::new(sample).with_allow_inf_nan();
    sample.trim_ascii_start().starts_with(b"[")
        && match list.next_skip() {
            Ok(()) => matches!(sample.get(list.current_index()), None | Some(b'\r' | b'\n')),
            Err(error) => error.index >= sample.len(),
        }
}

pub(in crate::read) struct Lines {
    window: Window,
    line: u64,
}

impl Lines {
    pub fn new(window: Window) -> Self {
        Self { window, line: 1 }
    }
}

impl Splitter for Lines {
    fn fill(&mut self, block: &mut Block) -> io::Result<bool> {
        self.window.extend()?;
        let text = self.window.unread();
        let (ended, cut) = (self.window.ended(), self.window.is_cut());
        let last = (ended && !cut).then_some(text.len());
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text).chain(last) {
            if end - start > MAX_RECORD {
                block.items.push((self.line, Item::oversized()));
            } else if !text[start..end].trim_ascii_start().is_empty() {
                block.items.push((self.line, Item::Json(start..end)));
            }
            (start, self.line) = (end + 1, self.line + 1);
        }
        if cut {
            block.items.push((self.line, Item::cut()));
        } else if start == 0 && text.len() > MAX_RECORD {
            block.items.push((self.line, Item::oversized()));
            self.line += 1;
            return self.window.skip_past(b'\n').map(|()| true);
        }
        if start > 0 {
            self.window.hand_over(start.min(text.len()), block);
        }
        Ok(!ended)
    }
}

/// Follows brackets and strings to cut out the outermost objects.
pub(in crate::read) struct Values {
    window: Window,
    /// How far into the window we have looked.
    scanned: usize,
    line: u64,
    /// The spaces so far on a line that has nothing else yet.
    indent: Option<usize>,
    open: Option<Open>,
    /// The last line reported for holding something that is no object.
    stray_line: u64,
    /// The records are strings, with an object encoded in each.
    is_encoded: bool,
    /// The records are in lists of [`MESSAGES`], and what surrounds those is passed over.
    is_chat: bool,
}

/// An object whose end we have not seen.
struct Open {
    /// Where it starts in the window, until it grows too large to keep.
    start: Option<usize>,
    line: u64,
    indent: Option<usize>,
    /// Whether lines inside it are indented further.
    is_indented: bool,
    depth: u64,
    in_string: bool,
    escaped: bool,
    /// The last byte outside a string that was not white space.
    last: u8,
}

impl Open {
    /// Takes the next byte. True if it closes the object.
    fn advance(&mut self, byte: u8) -> bool {
        if self.in_string {
            // No string spans lines, so a lost quote costs one record at most.
            self.in_string = byte != b'\n' && (byte != b'"' || self.escaped);
            self.escaped = self.in_string && byte == b'\\' && !self.escaped;
            return !self.in_string && self.depth == 0;
        }
        match byte {
            b'"' => self.in_string = true,
            b'{' => self.depth += 1,
            b'}' => self.depth -= 1,
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            self.last = byte;
        }
        self.depth == 0
    }

    /// Whether a `{` that starts a line is the next record, because this one was cut short.
    fn is_interrupted_at(&self, indent: usize) -> bool {
        self.indent.is_some_and(|own| indent <= own)
            && (self.is_indented || !b"[,:".contains(&self.last))
    }

    fn item(&self, end: usize) -> (u64, Item) {
        let kept = self.start.filter(|start| end - start <= MAX_RECORD);
        (self.line, kept.map_or_else(Item::oversized, |start| Item::Json(start..end)))
    }
}

impl Values {
    pub fn new(window: Window) -> Self {
        let sample = window.unread();
        let first = sample.iter().find(|byte| !b"[ \t\r\n".contains(byte));
        let has = |text: &[u8]| memchr::memmem::find(sample, text).is_some();
        let is_chat = has(MESSAGES) && (has(b"\"date_unixtime\"") || has(b"\"from_id\""));
        let (is_encoded, indent) = (first == Some(&b'"'), Some(0));
        Self { window, scanned: 0, line: 1, indent, open: None, stray_line: 0, is_encoded, is_chat }
    }

    fn scan(&mut self, items: &mut Vec<(u64, Item)>) {
        let text = self.window.unread();
        // Whole objects are cut out at once, until one is not whole.
        let (mut at, mut are_whole) = (self.scanned, true);
        let messages = memchr::memmem::Finder::new(MESSAGES);
        while let Some(&byte) = text.get(at) {
            if byte == b'{' && self.open.is_none() && are_whole {
                let object = nested_length(&text[at..]).map(|length| &text[at..at + length]);
                let is_record = |object: &&[u8]| {
                    object.len() <= MAX_RECORD && !(self.is_chat && messages.find(object).is_some())
                };
                if let Some(object) = object.filter(is_record) {
                    items.push((self.line, Item::Json(at..at + object.len())));
                    self.line += memchr::memchr_iter(b'\n', object).count() as u64;
                    (at, self.indent) = (at + object.len(), None);
                    continue;
                }
                are_whole = false;
            }
            let indent = self.indent.filter(|_| !byte.is_ascii_whitespace());
            if let (Some(open), Some(indent)) = (&mut self.open, indent) {
                open.is_indented |= open.indent.is_some_and(|own| indent > own);
                if byte == b'{' && open.is_interrupted_at(indent) {
                    items.push(open.item(at));
                    self.open = None;
                }
            }
            match &mut self.open {
                Some(open)
                    if self.is_chat
                        && byte == b'['
                        && !open.in_string
                        && text[..=at].ends_with(MESSAGES) =>
                {
                    self.open = None;
                }
                Some(open) => {
                    if open.advance(byte) {
                        items.push(open.item(at + 1));
                        self.open = None;
                    } else if open.in_string && !open.escaped {
                        let rest = &text[at + 1..];
                        at += memchr::memchr3(b'"', b'\\', b'\n', rest).unwrap_or(rest.len());
                    }
                }
                None if byte == b'{' || self.is_encoded && byte == b'"' => {
                    let (start, line) = (Some(at), self.line);
                    let (is_indented, in_string, escaped) = (false, byte == b'"', false);
                    self.open = Some(Open {
                        start,
                        line,
                        indent,
                        is_indented,
                        depth: u64::from(!in_string),
                        in_string,
                        escaped,
                        last: byte,
                    });
                }
                None if b"[], \t\r\n\xef\xbb\xbf".contains(&byte)
                    || self.is_chat
                    || self.stray_line == self.line => {}
                None => {
                    self.stray_line = self.line;
                    items.push((self.line, Item::Stray));
                }
            }
            self.line += u64::from(byte == b'\n');
            self.indent = match byte {
                b'\n' => Some(0),
                b' ' | b'\t' | b'\r' => self.indent.map(|indent| indent + 1),
                _ => None,
            };
            at += 1;
        }
    }
}

impl Splitter for Values {
    fn fill(&mut self, block: &mut Block) -> io::Result<bool> {
        self.window.extend()?;
        self.scan(&mut block.items);
        let length = self.window.unread().len();
        if self.window.ended() && (self.open.is_some() || self.window.is_cut()) {
            block.items.push((self.open.take().map_or(self.line, |open| open.line), Item::cut()));
        }
        let mut done = length;
        if let Some(open) = &mut self.open {
            let start = open.start.filter(|start| length - start <= MAX_RECORD);
            (done, open.start) = (start.unwrap_or(length), start.map(|_| 0));
        }
        self.scanned = length - done;
        if done > 0 {
            self.window.hand_over(done, block);
        }
        Ok(!self.window.ended())
    }
}
