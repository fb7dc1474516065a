//! BPE's merging: join the neighbours whose pair has the lowest rank, the leftmost of equals, until
//! no pair has one. A *symbol* is the number of a piece.
//!
//! Only rare words come here, so their pairs are in none of the processor's caches, and each merge
//! decides which pairs to look up next. So words take turns: one merges while the others wait.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use wide::u32x4;

use super::lists::Lists;
use crate::prefetch::prefetch;
use crate::text::ascii::ones;

/// A symbol that is in no pair.
pub const NONE: u32 = u32::MAX;
/// How many words take turns.
const GROUP: usize = 32;
/// The most symbols of a word that is merged without a heap.
const SHORT: usize = 32;
/// The rank of a pair that stays apart. It leaves room in an `i32` for a place in a short word.
const APART: u32 = i32::MAX as u32 / SHORT as u32;

/// A hash table in which a pair's address is known before anything is read.
pub struct Merges {
    buckets: Vec<Bucket>,
    shift: u32,
}

/// One line of the processor's cache. A pair that finds it full goes to the next.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Bucket {
    lefts: [u32; 4],
    rights: [u32; 4],
    ranks: [u32; 4],
    results: [u32; 4],
}

impl Merges {
    /// Each merge is two symbols and their result, in the order of the ranks.
    pub fn new(merges: &[[u32; 3]]) -> Self {
        let size = merges.len().max(2).next_power_of_two();
        let none = [NONE; 4];
        let free = Bucket { lefts: none, rights: none, ranks: [APART; 4], results: none };
        let mut table = Self { buckets: vec![free; size], shift: 64 - size.ilog2() };
        for (&[left, right, result], rank) in merges.iter().zip(0..APART) {
            let (number, way) = table.find(left, right);
            let Bucket { lefts, rights, ranks, results } = &mut table.buckets[number];
            (lefts[way], rights[way], ranks[way], results[way]) = (left, right, rank, result);
        }
        table
    }

    #[inline(always)]
    fn home(&self, left: u32, right: u32) -> usize {
        let pair = u64::from(left) << 32 | u64::from(right);
        let mixed = pair.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 32).wrapping_mul(0xd1b5_4a32_d192_ed03) >> self.shift) as usize
    }

    /// The bucket and the way that have this pair, or else those that are free for it.
    #[inline(always)]
    fn find(&self, left: u32, right: u32) -> (usize, usize) {
        let mut number = self.home(left, right);
        loop {
            let Bucket { lefts, rights, ranks, .. } = self.buckets[number];
            let is = |values, value| u32x4::from_array(values).simd_eq(u32x4::splat(value));
            let ways = (is(lefts, left) & is(rights, right) | is(ranks, APART)).to_bitmask();
            if ways != 0 {
                return (number, ways.trailing_zeros() as usize % 4);
            }
            number = (number + 1) % self.buckets.len();
        }
    }

    /// The rank and the result of a pair.
    #[inline(always)]
    fn get(&self, left: u32, right: u32) -> (u32, u32) {
        let (number, way) = self.find(left, right);
        (self.buckets[number].ranks[way], self.buckets[number].results[way])
    }

    /// Calls `done` with the number of each of `words` in order, and the symbols that it merges to.
    pub fn apply(&self, words: &Lists, mut done: impl FnMut(usize, &[u32])) {
        let mut group = Vec::with_capacity(GROUP.min(words.ends.len()));
        for first in (0..words.ends.len()).step_by(GROUP) {
            let numbers = first..words.ends.len().min(first + GROUP);
            group.clear();
            group.extend(numbers.clone().map(|number| Short::new(words.get(number), self)));
            let mut unfinished = (1_u64 << group.len()) - 1;
            while unfinished != 0 {
                for at in ones(unfinished) {
                    unfinished ^= u64::from(!group[at].merge_once(self)) << at;
                }
            }
            for (number, short) in numbers.zip(&mut group) {
                match words.get(number) {
                    long if long.len() > SHORT => done(number, &self.apply_long(long)),
                    _ => done(number, short.finish()),
                }
            }
        }
    }

    fn apply_long(&self, word: &[u32]) -> Vec<u32> {
        let piece =
            |(at, &symbol): (usize, _)| Piece { symbol, before: at.wrapping_sub(1), after: at + 1 };
        let mut pieces: Vec<Piece> = word.iter().enumerate().map(piece).collect();
        let entry = |pieces: &[Piece], at: usize| {
            let left = pieces.get(at)?;
            let (rank, result) = self.get(left.symbol, pieces.get(left.after)?.symbol);
            (rank != APART).then_some(Reverse((rank, at, result)))
        };
        let mut queue: BinaryHeap<_> =
            (0..pieces.len()).filter_map(|at| entry(&pieces, at)).collect();
        while let Some(queued @ Reverse((_, at, result))) = queue.pop() {
            if entry(&pieces, at) != Some(queued) {
                continue;
            }
            let gone = pieces[at].after;
            let after = pieces[gone].after;
            (pieces[at].symbol, pieces[at].after, pieces[gone].symbol) = (result, after, NONE);
            pieces.get_mut(after).into_iter().for_each(|next| next.before = at);
            queue.extend([pieces[at].before, at].into_iter().filter_map(|at| entry(&pieces, at)));
        }
        let left = std::iter::successors(pieces.first(), |piece| pieces.get(piece.after));
        left.map(|piece| piece.symbol).collect()
    }
}

/// A part of a long word, with the places of its neighbours.
struct Piece {
    symbol: u32,
    before: usize,
    after: usize,
}

/// A short word. Its pieces stay in their places, and a pair has the place of its left piece.
struct Short {
    /// [`NONE`] after the last.
    symbols: [u32; SHORT + 1],
    /// The rank of each pair and then its place, so that the least is the next to merge.
    keys: [i32; SHORT],
    results: [u32; SHORT],
    /// A bit for each piece that is left, and one for the end.
    pieces: u64,
    /// A bit for each pair that has been asked for but not read.
    pending: u64,
}

impl Short {
    /// A long word gives an empty one.
    #[inline(always)]
    fn new(word: &[u32], merges: &Merges) -> Self {
        let word = if word.len() > SHORT { &[] } else { word };
        let (mut symbols, pieces) = ([NONE; SHORT + 1], (2 << word.len()) - 1);
        symbols[..word.len()].copy_from_slice(word);
        for &[left, right] in word.array_windows() {
            prefetch(&merges.buckets[merges.home(left, right)..], 1);
        }
        let (keys, results) = ([i32::MAX; SHORT], [NONE; SHORT]);
        Self { symbols, keys, results, pieces, pending: pieces >> 2 }
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        (self.pieces & u64::MAX << at << 1).trailing_zeros() as usize
    }

    /// False if there was nothing left to merge.
    #[inline(always)]
    fn merge_once(&mut self, merges: &Merges) -> bool {
        for at in ones(self.pending) {
            let (rank, result) = merges.get(self.symbols[at], self.symbols[self.after(at)]);
            (self.keys[at], self.results[at]) = ((rank as usize * SHORT + at) as i32, result);
        }
        let least = self.keys.iter().fold(i32::MAX, |least, &key| least.min(key)) as usize;
        if least / SHORT == APART as usize {
            return false;
        }
        let (at, gone) = (least % SHORT, self.after(least % SHORT));
        (self.symbols[at], self.keys[gone]) = (self.results[at], i32::MAX);
        self.pieces ^= 1 << gone;
        let before = (self.pieces & !(u64::MAX << at)).checked_ilog2().map_or(at, |n| n as usize);
        self.pending = 1 << before | 1 << at;
        for at in [before, at] {
            let home = merges.home(self.symbols[at], self.symbols[self.after(at)]);
            prefetch(&merges.buckets[home..], 1);
        }
        true
    }

    fn finish(&mut self) -> &[u32] {
        for (place, at) in ones(self.pieces).enumerate() {
            self.symbols[place] = self.symbols[at];
        }
        &self.symbols[..self.pieces.count_ones() as usize - 1]
    }
}
