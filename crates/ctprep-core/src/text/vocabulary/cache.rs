//! The ids of words that were seen before, which most words of a post were.
//!
//! A *word* here runs from one space to the next, with its punctuation and the space before it.

use bytemuck::{Pod, Zeroable};

const SLOTS: usize = 1 << 16;
const KEY_BYTES: usize = 32;
const MOST_IDS: usize = 7;

/// A word's bytes, then zeros, then its length.
type Key = [u64; KEY_BYTES / 8];

/// One line of the processor's cache.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Slot {
    key: Key,
    ids: [u32; MOST_IDS],
    count: u32,
}

/// Each word has one slot, and takes it from any other.
#[derive(Default)]
pub struct Cache {
    slots: Vec<Slot>,
    /// The text, with room after it to read a whole key.
    padded: Vec<u8>,
    /// Where each word ends, with its key and its slot.
    words: Vec<(usize, Key, usize)>,
}

impl Cache {
    /// Appends the ids of `text`. `encode` does that for a word that is not known.
    pub fn encode(
        &mut self,
        text: &str,
        ids: &mut Vec<u32>,
        mut encode: impl FnMut(&str, &mut Vec<u32>),
    ) {
        self.slots.resize(SLOTS, Slot::zeroed());
        self.find_words(text);
        let mut start = 0;
        for &(end, key, slot) in &self.words {
            let (slot, known, fits) = (&mut self.slots[slot], ids.len(), end - start < KEY_BYTES);
            if fits && slot.key == key {
                ids.extend_from_slice(&slot.ids);
                ids.truncate(known + slot.count as usize);
            } else {
                encode(&text[start..end], ids);
                if let Some(room) = slot.ids.get_mut(..ids.len() - known).filter(|_| fits) {
                    room.copy_from_slice(&ids[known..]);
                    (slot.key, slot.count) = (key, (ids.len() - known) as u32);
                }
            }
            start = end;
        }
    }

    /// All slots are asked for before any is read, so that their cache misses overlap.
    fn find_words(&mut self, text: &str) {
        let Self { slots, padded, words } = self;
        padded.clear();
        padded.extend_from_slice(text.as_bytes());
        padded.extend_from_slice(&[0; 64]);
        words.clear();
        let mut start = 0;
        let mut cut = |end: usize| {
            if end > start {
                let key = key(&padded[start..], end - start);
                let slot = slot(key);
                crate::prefetch::prefetch(&slots[slot..], 1);
                words.push((end, key, slot));
                start = end;
            }
        };
        crate::text::ascii::spaces(&padded[..text.len().next_multiple_of(64)], &mut cut);
        cut(text.len());
    }
}

#[inline(always)]
fn key(bytes: &[u8], length: usize) -> Key {
    const MASKS: [[u8; KEY_BYTES]; 2] = [[0xff; KEY_BYTES], [0; KEY_BYTES]];
    let length = length.min(KEY_BYTES - 1);
    let read = |bytes: &[u8]| bytemuck::pod_read_unaligned::<Key>(&bytes[..KEY_BYTES]);
    let (bytes, mask) = (read(bytes), read(&MASKS.as_flattened()[KEY_BYTES - length..]));
    let mut key: Key = std::array::from_fn(|at| bytes[at] & mask[at]);
    key[3] |= ((length as u64) << 56).to_le();
    key
}

#[inline(always)]
fn slot([a, b, c, d]: Key) -> usize {
    let product = u128::from(a ^ c.rotate_left(23) ^ 0x9e37_79b9_7f4a_7c15)
        * u128::from(b ^ d.rotate_left(41) ^ 0xd1b5_4a32_d192_ed03);
    let mixed = (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> (64 - SLOTS.ilog2())) as usize
}
