//! The texts that a resolver has kept, by their keys. It is all flat arrays of a size known in
//! advance, so that a group of any size can lie in an [`Arena`].

use bytemuck::{Pod, Zeroable};

use super::words::jaccard;
use super::{Banding, Digest, Sketch, shingles};
use crate::error::Result;
use crate::job::{Arena, Array};

const SEEN: usize = 1 << 10;

/// The most that an index will hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capacity {
    /// Texts.
    pub texts: usize,
    /// Word pairs of all texts together.
    pub pairs: usize,
}

impl Capacity {
    /// Makes room for a text with that many pairs.
    pub fn add(&mut self, pairs: usize) {
        (self.texts, self.pairs) = (self.texts + 1, self.pairs + pairs);
    }

    fn slots(self) -> usize {
        1 + self.texts * 3 / 2
    }

    /// What an index takes from its arena.
    pub fn bytes(self, banding: Banding) -> u64 {
        let per_text = size_of::<Entry>() + 4 * banding.bands();
        (8 * self.slots() * banding.bands() + self.texts * per_text + 8 * self.pairs) as u64
    }
}

/// The text being judged.
#[derive(Default)]
pub(super) struct Probe {
    words: Digest,
    shingles: Vec<u64>,
    keys: Vec<u32>,
}

impl Probe {
    /// Enough for [`Index::equal`].
    pub fn start(&mut self, words: &[u64]) {
        self.words = Digest::of(words);
    }

    pub fn finish(&mut self, words: &[u64], banding: Banding) {
        shingles(words, &mut self.shingles);
        self.shingles.sort_unstable();
        banding.keys(self.words, &self.shingles, &mut self.keys);
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    words: Digest,
    first_shingle: u64,
    sketch: Sketch,
    number: u32,
}

/// Entries count from 1. A bucket is a chain from its newest entry back.
pub(super) struct Index<'a> {
    /// For each band, a hash table of keys, each with its newest entry.
    newest: Vec<Array<[u32; 2]>>,
    /// For each entry and band, the entry before it in the bucket.
    older: Array<u32>,
    entries: Array<Entry>,
    shingles: Array<u64>,
    used: Capacity,
    searches: u32,
    /// Recent pairs of a search and an entry, since a similar text turns up in many bands.
    seen: Vec<[u32; 2]>,
    arena: &'a Arena,
}

impl<'a> Index<'a> {
    pub fn new(banding: Banding, capacity: Capacity, arena: &'a Arena) -> Result<Self> {
        let (slots, bands) = (capacity.slots(), banding.bands());
        Ok(Self {
            entries: arena.array(1 + capacity.texts)?,
            older: arena.array(bands * (1 + capacity.texts))?,
            newest: (0..bands).map(|_| arena.array(slots)).collect::<Result<_>>()?,
            shingles: arena.array(capacity.pairs)?,
            used: Capacity::default(),
            searches: 0,
            seen: vec![[0; 2]; SEEN],
            arena,
        })
    }

    /// Where this key is, or would go.
    fn slot(&self, band: usize, key: u32) -> usize {
        self.arena.step();
        let table = &*self.newest[band];
        let mut at = ((u128::from(key) * table.len() as u128) >> 32) as usize;
        while table[at][0] != key && table[at][0] != Banding::ABSENT {
            at = if at + 1 == table.len() { 0 } else { at + 1 };
        }
        at
    }

    /// The number of the text with the same words.
    pub fn equal(&self, probe: &Probe) -> Option<u32> {
        let mut at =
            self.newest[Banding::EXACT][self.slot(Banding::EXACT, probe.words.key())][1] as usize;
        while at != 0 && self.entries[at].words != probe.words {
            at = self.older[at * self.newest.len() + Banding::EXACT] as usize;
        }
        (at != 0).then(|| self.entries[at].number)
    }

    pub fn insert(&mut self, number: u32, probe: &Probe) {
        let first = self.used.pairs;
        self.used.add(probe.shingles.len());
        let at = self.used.texts;
        for (band, &key) in probe.keys.iter().enumerate().filter(|(_, k)| **k != Banding::ABSENT) {
            let slot = self.slot(band, key);
            let [_, before] = std::mem::replace(&mut self.newest[band][slot], [key, at as u32]);
            self.older[at * self.newest.len() + band] = before;
        }
        self.shingles[first..self.used.pairs].copy_from_slice(&probe.shingles);
        let (words, sketch) = (probe.words, Sketch::of(&probe.shingles));
        self.entries[at] = Entry { words, first_shingle: first as u64, sketch, number };
    }

    /// The most similar text at or above the threshold, among the newest `limit` of each bucket.
    /// Of equals it is the earliest.
    pub fn nearest(&mut self, probe: &Probe, threshold: f64, limit: usize) -> Option<(u32, f64)> {
        if self.used.texts == 0 {
            return None;
        }
        self.searches += 1;
        let sketch = Sketch::of(&probe.shingles);
        let (mut best, mut least) = (usize::MAX, threshold);
        for (band, &key) in probe.keys.iter().enumerate().skip(1) {
            let (mut at, mut left) = (self.newest[band][self.slot(band, key)][1] as usize, limit);
            while at != 0 && left > 0 {
                self.arena.step();
                let (entry, visit) = (&self.entries[at], [self.searches, at as u32]);
                let is_new = std::mem::replace(&mut self.seen[at % SEEN], visit) != visit;
                if is_new && entry.sketch.may_reach(&sketch, least) {
                    let theirs = &self.shingles[entry.first_shingle as usize..];
                    let similarity =
                        jaccard(&theirs[..entry.sketch.size() as usize], &probe.shingles);
                    if similarity > least || similarity == least && at < best {
                        (best, least) = (at, similarity);
                    }
                }
                (at, left) = (self.older[at * self.newest.len() + band] as usize, left - 1);
            }
        }
        self.entries.get(best).map(|entry| (entry.number, least))
    }
}
