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
    /// What is left of the chunk's brackets, and of its colons and commas.
    brackets: u64,
    separators: u64,
    /// All ones if the chunk ends inside a string.
    in_string: u64,
    /// One if it ends in a backslash that escapes the next byte.
    escaped: u64,
}

/// A way of finding a byte in a chunk.
trait Mask: Fn(&Chunk, u8) -> u64 + Copy {}

impl<F: Fn(&Chunk, u8) -> u64 + Copy> Mask for F {}

impl<'a> Structure<'a> {
    pub fn new(json: &'a [u8]) -> Self {
        Self { json, end: 0, brackets: 0, separators: 0, in_string: 0, escaped: 0 }
    }

    /// Moves to the next chunk. `None` at the end, and after a string with a line break in it.
    #[inline(always)]
    fn load(&mut self, mask: impl Mask) -> Option<()> {
        const ODD: u64 = 0xaaaa_aaaa_aaaa_aaaa;
        let chunk = &Chunk::of(self.json.get(self.end..).filter(|rest| !rest.is_empty())?);
        // A subtraction carries through each run of backslashes, and so tells odd runs from even.
        let backslashes = mask(chunk, b'\\');
        let free = backslashes & !self.escaped;
        let turns = (free << 1 | ODD).wrapping_sub(free) ^ ODD;
        let quotes = mask(chunk, b'"') & !(turns ^ (backslashes | self.escaped));
        self.escaped = (turns & backslashes) >> 63;
        let inside =
            [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, n| bits ^ bits << n) ^ self.in_string;
        self.in_string = (inside >> 63).wrapping_neg();
        self.end += Chunk::LENGTH;
        let (mut outside, broken) = (!inside, mask(chunk, b'\n') & inside);
        if broken != 0 {
            std::hint::cold_path();
            outside &= broken.isolate_lowest_one() - 1;
            self.json = &self.json[..self.end.min(self.json.len())];
        }
        // `[` and `]` differ from `{` and `}` in one bit.
        let curled = &chunk.with_bits(0x20);
        self.brackets = (mask(curled, b'{') | mask(curled, b'}')) & outside;
        self.separators = (mask(chunk, b':') | mask(chunk, b',')) & outside;
        Some(())
    }

    /// The next mark among those that `wanted` gives, and its place. All before it are passed.
    #[inline(always)]
    fn next_of(&mut self, wanted: impl Fn(&Self) -> u64, mask: impl Mask) -> Option<(u8, usize)> {
        while wanted(self) == 0 {
            self.load(mask)?;
        }
        let bit = wanted(self).trailing_zeros();
        self.brackets &= u64::MAX << bit << 1;
        self.separators &= u64::MAX << bit << 1;
        let at = self.end - Chunk::LENGTH + bit as usize;
        Some((self.json[at], at))
    }

    /// The next mark and its place.
    #[inline]
    pub fn next(&mut self) -> Option<(u8, usize)> {
        self.next_of(|this| this.brackets | this.separators, Chunk::mask)
    }

    /// The place of the bracket that closes `open`, which was the last mark.
    pub fn close(&mut self, open: u8) -> Option<usize> {
        self.close_by(open, Chunk::mask)
    }

    #[inline(always)]
    fn close_by(&mut self, open: u8, mask: impl Mask) -> Option<usize> {
        let mut depth = 1;
        while depth <= MAX_DEPTH {
            let (bracket, at) = self.next_of(|this| this.brackets, mask)?;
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
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(json: &[u8]) -> Option<usize> {
            nested_length_by(json, |chunk: &Chunk, byte| chunk.mask_with_avx2(byte))
        }
        // SAFETY: the processor has the instructions.
        return unsafe { with_avx2(json) };
    }
    nested_length_by(json, Chunk::mask)
}

#[inline(always)]
fn nested_length_by(json: &[u8], mask: impl Mask) -> Option<usize> {
    let mut structure = Structure::new(json);
    let (open, _) = structure.next_of(|this| this.brackets, mask)?;
    Some(structure.close_by(open, mask)? + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn every_processor_finds_the_same_end(json in r#"\{[aé:]{0,150}[a"\\{}\]\n]{0,200}\}{9}"#) {
            let json = json.as_bytes();
            prop_assert_eq!(nested_length(json), nested_length_by(json, Chunk::mask));
        }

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
