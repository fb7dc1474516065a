//! The punctuation of JSON outside its strings, found by masks as in simdjson (Langdale and Lemire,
//! arXiv:1902.08318).
//!
//! It checks no number or word, so it is several times as fast as a parser. A record that is cut
//! short or joined to another still shows, since its quotes or brackets do not pair up.

use crate::read::masks::Chunk;

/// The most levels inside a value, as in jiter.
const MAX_DEPTH: u32 = 200;

/// Yields the places of `{}[]:,` in order.
pub(super) struct Structure<'a> {
    json: &'a [u8],
    /// Where the chunk that the masks describe ends.
    end: usize,
    /// What is left of the chunk's punctuation, and which of it is brackets.
    marks: u64,
    brackets: u64,
    /// All ones if the chunk ends inside a string.
    in_string: u64,
    /// One if it ends in a backslash that escapes the next byte.
    escaped: u64,
}

impl<'a> Structure<'a> {
    pub fn new(json: &'a [u8]) -> Self {
        Self { json, end: 0, marks: 0, brackets: 0, in_string: 0, escaped: 0 }
    }

    /// Moves to the next chunk. `None` at the end, and after a string with a line break in it.
    fn load(&mut self) -> Option<()> {
        let chunk = Chunk::of(self.json.get(self.end..).filter(|rest| !rest.is_empty())?);
        let mut escaped = std::mem::take(&mut self.escaped);
        let mut backslashes = chunk.mask(b'\\') & !escaped;
        while backslashes != 0 {
            let first = backslashes.isolate_lowest_one();
            (escaped, self.escaped) = (escaped | first << 1, first >> 63);
            backslashes &= !(first | first << 1);
        }
        let quotes = chunk.mask(b'"') & !escaped;
        let inside =
            [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, n| bits ^ bits << n) ^ self.in_string;
        self.in_string = (inside >> 63).wrapping_neg();
        // `[` and `]` differ from `{` and `}` in one bit.
        let curled = chunk.with_bits(0x20);
        self.brackets = (curled.mask(b'{') | curled.mask(b'}')) & !inside;
        self.marks = self.brackets | (chunk.mask(b':') | chunk.mask(b',')) & !inside;
        self.end += Chunk::LENGTH;
        let broken = chunk.mask(b'\n') & inside;
        if broken != 0 {
            self.marks &= broken.isolate_lowest_one() - 1;
            self.json = &self.json[..self.end.min(self.json.len())];
        }
        Some(())
    }

    /// The next mark among those that `wanted` leaves, and its place. All before it are passed.
    #[inline]
    fn next_of(&mut self, wanted: impl Fn(&Self) -> u64) -> Option<(u8, usize)> {
        while self.marks & wanted(self) == 0 {
            self.load()?;
        }
        let bit = (self.marks & wanted(self)).trailing_zeros();
        self.marks &= u64::MAX << bit << 1;
        let at = self.end - Chunk::LENGTH + bit as usize;
        Some((self.json[at], at))
    }

    /// The next mark and its place.
    #[inline]
    pub fn next(&mut self) -> Option<(u8, usize)> {
        self.next_of(|_| u64::MAX)
    }

    /// The place of the bracket that closes `open`, which was the last mark.
    pub fn close(&mut self, open: u8) -> Option<usize> {
        let mut depth = 1;
        while depth <= MAX_DEPTH {
            let (bracket, at) = self.next_of(|this| this.brackets)?;
            depth = if matches!(bracket, b'{' | b'[') { depth + 1 } else { depth - 1 };
            if depth == 0 {
                return (bracket == open + 2).then_some(at);
            }
        }
        None
    }
}

/// The length of the object or array that `json` starts with, if that ends properly.
pub(super) fn nested_length(json: &[u8]) -> Option<usize> {
    let mut structure = Structure::new(json);
    let (open, _) = structure.next()?;
    Some(structure.close(open)? + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn the_marks_are_those_of_a_plain_scan(json in r#"[a"\\{}\[\]:,\n ]{0,20}[a"\\{}\[\]:, ]{0,200}"#) {
            let (mut plain, mut in_string, mut escaped) = (Vec::new(), false, false);
            for (at, byte) in json.bytes().enumerate() {
                in_string ^= byte == b'"' && !escaped;
                escaped = byte == b'\\' && !escaped;
                if in_string && byte == b'\n' {
                    break;
                } else if !in_string && b"{}[]:,".contains(&byte) {
                    plain.push((byte, at));
                }
            }
            let mut structure = Structure::new(json.as_bytes());
            prop_assert_eq!(std::iter::from_fn(|| structure.next()).collect::<Vec<_>>(), plain);
        }
    }
}
