//! Searches in ASCII text that take 16 bytes at a time and do not branch on each. Nearly all of a
//! post is such text, and where its words end cannot be predicted.

use std::ops::Range;

use wide::u8x16;

const LANES: usize = 16;

/// The bytes from `at` on, with `fill` after their end.
#[inline(always)]
fn window<const SIZE: usize>(bytes: &[u8], at: usize, fill: u8) -> [u8; SIZE] {
    let rest = bytes.get(at..).unwrap_or_default();
    rest.first_chunk().copied().unwrap_or_else(|| {
        let mut lanes = [fill; SIZE];
        lanes[..rest.len()].copy_from_slice(rest);
        lanes
    })
}

#[inline(always)]
fn load(bytes: &[u8], at: usize, fill: u8) -> u8x16 {
    u8x16::from_array(window(bytes, at, fill))
}

/// A bit for each lane from `low` to `high`.
#[inline(always)]
fn within(lanes: u8x16, low: u8, high: u8) -> u32 {
    let offset = lanes - u8x16::splat(low);
    offset.min(u8x16::splat(high - low)).simd_eq(offset).to_bitmask()
}

/// How many bytes at the start are printable ASCII, with no space after a space if `single`.
#[inline]
pub(crate) fn printable(text: &str, single: bool) -> usize {
    let (mut at, mut after_space) = (0, 0);
    loop {
        let lanes = load(text.as_bytes(), at, 0);
        let spaces = if single { within(lanes, b' ', b' ') } else { 0 };
        let stops = !within(lanes, b' ', b'~') | spaces & (spaces << 1 | after_space);
        if stops as u16 != 0 {
            return at + stops.trailing_zeros() as usize;
        }
        (at, after_space) = (at + LANES, spaces >> (LANES - 1));
    }
}

/// Whether a byte of `text` lies in one of these ranges, of which none holds zero.
#[inline]
pub(crate) fn has_byte_in<const COUNT: usize>(text: &str, ranges: [(u8, u8); COUNT]) -> bool {
    // The last window overlaps the one before, which is faster than padding it.
    let starts = (0..text.len()).step_by(LANES).map(|at| at.min(text.len().saturating_sub(LANES)));
    let windows = starts.map(|at| load(text.as_bytes(), at, 0));
    windows.fold(0, |any, lanes| ranges.iter().fold(any, |any, &(a, b)| any | within(lanes, a, b)))
        != 0
}

/// A bit for each byte from `low` to `high`, the first byte's lowest.
#[inline(always)]
pub(crate) fn mask(block: &[u8; 64], low: u8, high: u8) -> u64 {
    let at = |offset| u64::from(within(load(block, offset, 0), low, high)) << offset;
    at(0) | at(LANES) | at(2 * LANES) | at(3 * LANES)
}

/// The places of the bits that are set.
#[inline(always)]
pub(crate) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        at
    })
}

/// A few constant patterns of up to 16 bytes. Aho-Corasick would stop at every first letter if one
/// of them were a single byte.
pub(crate) struct Patterns<const COUNT: usize> {
    patterns: [&'static str; COUNT],
    /// The first, middle and last byte of each, with its place.
    probes: [[(usize, [u8; LANES]); 3]; COUNT],
}

impl<const COUNT: usize> Patterns<COUNT> {
    pub const fn new(patterns: [&'static str; COUNT]) -> Self {
        let (mut probes, mut number) = ([[(0, [0; LANES]); 3]; COUNT], 0);
        while number < 3 * COUNT {
            let pattern = patterns[number / 3].as_bytes();
            let at = number % 3 * (pattern.len() - 1) / 2;
            probes[number / 3][number % 3] = (at, [pattern[at]; LANES]);
            number += 1;
        }
        Self { patterns, probes }
    }

    /// The first place at or after `from` that has a pattern, and that pattern.
    #[inline(always)]
    pub fn find(&self, text: &str, from: usize) -> Option<(usize, &'static str)> {
        let text = text.as_bytes();
        for base in (from..text.len()).step_by(LANES) {
            let padded: [u8; 2 * LANES];
            let bytes = match text[base..].first_chunk() {
                Some(bytes) => bytes,
                None => {
                    padded = window(text, base, 0);
                    &padded
                }
            };
            let has = |&(at, byte): &(usize, _)| {
                load(bytes, at % LANES, 0).simd_eq(u8x16::from_array(byte))
            };
            let likely = self.probes.iter().map(|[a, b, c]| has(a) & has(b) & has(c));
            let mut likely = likely.fold(u8x16::splat(0), |any, one| any | one).to_bitmask();
            while likely != 0 {
                let at = base + likely.trailing_zeros() as usize;
                let is_here = |p: &&&str| text[at..].iter().take(p.len()).eq(p.as_bytes());
                if let Some(pattern) = self.patterns.iter().find(is_here) {
                    return Some((at, pattern));
                }
                likely &= likely - 1;
            }
        }
        None
    }
}

/// Calls `visit` with each run of letters and digits and, if `marks`, each other byte but a space.
#[inline]
pub(crate) fn words(text: &[u8], marks: bool, mut visit: impl FnMut(Range<usize>)) {
    let (mut start, mut after_letter, mut after_kept) = (0, 0, 0);
    for base in (0..=text.len()).step_by(64) {
        let (mut letters, mut kept) = (0_u64, 0_u64);
        for offset in (0..(text.len() - base).min(64)).step_by(LANES) {
            let lanes = load(text, base + offset, b' ');
            let found = within(lanes | u8x16::splat(0x20), b'a', b'z') | within(lanes, b'0', b'9');
            letters |= u64::from(found) << offset;
            kept |= u64::from(if marks { within(lanes, b'!', b'~') } else { found }) << offset;
        }
        let inside = letters & (letters << 1 | after_letter);
        let (mut starts, mut ends) = (kept & !inside, (kept << 1 | after_kept) & !inside);
        // Only the first end can belong to a start in an earlier block.
        let mut is_open = after_kept != 0;
        while ends != 0 {
            if !std::mem::take(&mut is_open) {
                start = base + starts.trailing_zeros() as usize;
                starts &= starts - 1;
            }
            visit(start..base + ends.trailing_zeros() as usize);
            ends &= ends - 1;
        }
        if starts != 0 {
            start = base + starts.trailing_zeros() as usize;
        }
        (after_letter, after_kept) = (letters >> 63, kept >> 63);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(400))]

        #[test]
        fn printable_is_a_plain_search(text in "([ -~]{0,40}[ \té]?){0,4}", single: bool) {
            let stops = |&(at, c): &(usize, char)| {
                !(' '..='~').contains(&c) || single && c == ' ' && text[..at].ends_with(' ')
            };
            let expected = text.char_indices().find(stops).map_or(text.len(), |(at, _)| at);
            prop_assert_eq!(printable(&text, single), expected);
        }

        #[test]
        fn has_byte_in_is_a_plain_search(text in "[a-z]{0,40}[&好é]?[a-z]{0,40}") {
            let found = has_byte_in(&text, [(b'&', b'&'), (0xe3, 0xf0)]);
            prop_assert_eq!(found, text.contains(['&', '好']));
        }

        #[test]
        fn find_is_a_plain_search(text in "([abé ]{0,30}@?){0,3}", from in 0..40_usize) {
            let patterns = ["@", "abab", "bbbbba"];
            let starts = |at| patterns.map(|p| text.get(at..)?.starts_with(p).then_some((at, p)));
            let expected = (from..text.len()).flat_map(starts).flatten().next();
            prop_assert_eq!(Patterns::new(patterns).find(&text, from), expected);
        }

        #[test]
        fn words_are_a_plain_split(text in "([ -~]{0,40}[a-z]{0,140}){0,4}", marks: bool) {
            let spaced = text.chars().flat_map(|c| match c {
                _ if c.is_ascii_alphanumeric() => vec![c],
                _ => vec![' ', if marks { c } else { ' ' }, ' '],
            });
            let (spaced, mut found) = (String::from_iter(spaced), Vec::new());
            words(text.as_bytes(), marks, |word| found.push(&text[word]));
            prop_assert_eq!(found, Vec::from_iter(spaced.split_whitespace()));
        }
    }
}
