//! The ids of words that were seen before, which most words of a post were.
//!
//! A *word* here runs from one cut to the next, and has the space before it. Its hash gives it a
//! *bucket* and a one-byte *tag*. The tags are few enough to stay near the processor, and they say
//! which *way* of the bucket has the word.
//!
//! Most of the time would go in waiting for memory. So each step is done for all words of several
//! texts, and asks for what the next step will read.

use wide::u8x16;

use super::lists::Lists;
use crate::prefetch::prefetch;
use crate::text::ascii::{self, ones};

/// How many texts go through the steps together.
const GROUP: usize = 32;
const BUCKETS: usize = 1 << 13;
const WAYS: usize = 16;
const KEY_BYTES: usize = 32;
const MOST_IDS: usize = 7;

/// A word's bytes, filled up with a byte that UTF-8 lacks.
type Key = [u64; KEY_BYTES / 8];

/// One line of the processor's cache.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Slot {
    key: Key,
    ids: [u32; MOST_IDS],
    count: u32,
}

/// Its key is that of the empty word, which no text has.
const FREE: Slot = Slot { key: [u64::MAX; _], ids: [0; _], count: 0 };

/// A way of cutting text in which each word has the same ids wherever it stands.
pub trait Wordwise {
    /// For each block of `text` in turn, a bit for each byte that starts a word. Zeros follow the
    /// text.
    fn cuts(&self, _text: &str) -> impl FnMut(&[u8; 64]) -> u64 {
        |block| ascii::mask(block, b' ', b' ')
    }

    /// Adds a list of ids for each of `words`.
    fn encode(&self, words: &[&str], ids: &mut Lists);
}

/// It grows to 8 MiB. From then on a new word takes the slot of another.
#[derive(Default)]
pub struct Cache {
    /// Zero for a way that is free.
    tags: Vec<[u8; WAYS]>,
    /// Way by way. Common words come early, so they lie close together.
    slots: Vec<Slot>,
    /// The texts, each with room after it to read a whole block or key.
    padded: String,
    words: Vec<Word>,
    /// For each text, how many words it and those before it have.
    counts: Vec<usize>,
    /// For each text, the ids of its known words.
    known: Lists,
    /// The other words.
    gaps: Vec<Gap>,
    /// The ids of each of those.
    fresh: Lists,
}

#[derive(Clone, Copy)]
struct Word {
    start: usize,
    end: usize,
    /// Its bucket, and later the slot that may have it.
    place: u32,
    tag: u8,
}

struct Gap {
    word: Word,
    /// The number of its text, and where it belongs among the known ids.
    text: usize,
    at: usize,
}

impl Cache {
    /// Adds a list of ids for each of `texts`.
    pub fn encode(&mut self, model: &impl Wordwise, texts: &[&str], ids: &mut Lists) {
        if self.tags.is_empty() {
            self.tags.resize(BUCKETS, [0; WAYS]);
            self.slots.reserve_exact(WAYS * BUCKETS);
            self.slots.resize(BUCKETS, FREE);
        }
        for texts in texts.chunks(GROUP) {
            self.find_words(model, texts);
            self.find_slots();
            self.read_slots();
            self.learn(model);
            self.join(ids);
        }
    }

    fn find_words(&mut self, model: &impl Wordwise, texts: &[&str]) {
        const ZEROS: &str = if let Ok(zeros) = str::from_utf8(&[0; 64]) { zeros } else { "" };
        let Self { tags, padded, words, counts, .. } = self;
        padded.clear();
        words.clear();
        counts.clear();
        texts.iter().for_each(|text| prefetch(text.as_bytes(), 3));
        texts.iter().for_each(|text| padded.extend([*text, ZEROS]));
        let (padded, tags, mut first) = (padded.as_bytes(), &tags[..BUCKETS], 0);
        for text in texts {
            let (mut cuts, mut start, last) = (model.cuts(text), first, first + text.len());
            for (block, base) in
                padded[first..].as_chunks().0.iter().zip((first..=last).step_by(64))
            {
                let end = 1_u64.unbounded_shl((last - base).min(64) as u32);
                for at in ones((cuts(block) | end) & !u64::from(base == first)) {
                    let end = base + at;
                    let (bucket, tag) = place(key(&padded[start..], end - start));
                    prefetch(&tags[bucket..], 1);
                    words.push(Word { start, end, place: bucket as u32, tag });
                    start = end;
                }
            }
            counts.push(words.len());
            first = last + ZEROS.len();
        }
    }

    fn find_slots(&mut self) {
        let (tags, slots) = (&self.tags[..BUCKETS], &self.slots[..]);
        for Word { place, tag, .. } in &mut self.words {
            *place += (way(tags[*place as usize % BUCKETS], *tag).unwrap_or(0) * BUCKETS) as u32;
            prefetch(&slots[*place as usize..], 1);
        }
    }

    fn read_slots(&mut self) {
        let Self { slots, padded, words, counts, known, gaps, .. } = self;
        known.ends.clear();
        gaps.clear();
        // A slot's ids are copied whole, and the next word's overwrite those that are not in use.
        known.values.resize(known.values.len().max(words.len() * MOST_IDS), 0);
        let (slots, padded, values) = (&slots[..], padded.as_bytes(), &mut known.values[..]);
        let (mut first, mut at) = (0, 0);
        for (text, &count) in counts.iter().enumerate() {
            for &word in &words[first..count] {
                let slot = &slots[word.place as usize];
                if slot.key == word.key(padded) {
                    values[at..at + MOST_IDS].copy_from_slice(&slot.ids);
                    at += slot.count as usize;
                } else {
                    gaps.push(Gap { word, text, at });
                }
            }
            known.ends.push(at);
            first = count;
        }
    }

    /// Encodes the words that were not known, and keeps those that fit a slot.
    fn learn(&mut self, model: &impl Wordwise) {
        let Self { tags, slots, padded, gaps, fresh, .. } = self;
        let words: Vec<&str> =
            gaps.iter().map(|gap| &padded[gap.word.start..gap.word.end]).collect();
        fresh.clear();
        model.encode(&words, fresh);
        for (number, Gap { word, .. }) in gaps.iter().enumerate() {
            let (ids, bucket) = (fresh.get(number), word.place as usize % BUCKETS);
            if word.end - word.start >= KEY_BYTES || ids.len() > MOST_IDS {
                continue;
            }
            // No two words of a bucket have the same tag.
            let usual = way(tags[bucket], word.tag).or(way(tags[bucket], 0));
            let way = usual.unwrap_or(usize::from(word.tag) % WAYS);
            tags[bucket][way] = word.tag;
            slots.resize(slots.len().max((way + 1) * BUCKETS), FREE);
            let (key, count) = (word.key(padded.as_bytes()), ids.len() as u32);
            let ids = std::array::from_fn(|at| ids.get(at).copied().unwrap_or(0));
            slots[way * BUCKETS + bucket] = Slot { key, ids, count };
        }
    }

    fn join(&self, ids: &mut Lists) {
        let (mut gaps, mut done) = (self.gaps.iter().enumerate().peekable(), 0);
        for (text, &end) in self.known.ends.iter().enumerate() {
            while let Some((number, gap)) = gaps.next_if(|(_, gap)| gap.text == text) {
                ids.values.extend_from_slice(&self.known.values[done..gap.at]);
                ids.values.extend_from_slice(self.fresh.get(number));
                done = gap.at;
            }
            ids.values.extend_from_slice(&self.known.values[done..end]);
            ids.close();
            done = end;
        }
    }
}

impl Word {
    #[inline(always)]
    fn key(self, padded: &[u8]) -> Key {
        key(&padded[self.start..], self.end - self.start)
    }
}

#[inline(always)]
fn way(tags: [u8; WAYS], tag: u8) -> Option<usize> {
    let found = u8x16::from_array(tags).simd_eq(u8x16::splat(tag)).to_bitmask();
    (found != 0).then(|| found.trailing_zeros() as usize)
}

/// A word that is too long has no filler, and so the key of no word in the cache.
#[inline(always)]
fn key(bytes: &[u8], length: usize) -> Key {
    const FILLERS: [[u8; KEY_BYTES]; 2] = [[0; KEY_BYTES], [0xff; KEY_BYTES]];
    let read = |bytes: &[u8]| bytemuck::pod_read_unaligned::<Key>(&bytes[..KEY_BYTES]);
    let filler = read(&FILLERS.as_flattened()[KEY_BYTES - length.min(KEY_BYTES)..]);
    let bytes = read(bytes);
    std::array::from_fn(|at| bytes[at] | filler[at])
}

/// The bucket and the tag.
#[inline(always)]
fn place([a, b, c, d]: Key) -> (usize, u8) {
    let product = u128::from(a ^ c.rotate_left(23) ^ 0x9e37_79b9_7f4a_7c15)
        * u128::from(b ^ d.rotate_left(41) ^ 0xd1b5_4a32_d192_ed03);
    let mixed = (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed >> (64 - BUCKETS.ilog2())) as usize, ((mixed >> 40) as u8).max(1))
}
