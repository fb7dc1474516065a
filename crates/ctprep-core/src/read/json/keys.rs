//! The records of a file have their keys in much the same order. So the key that followed the last
//! one before is tried first, which spares parsing it and looking its meaning up.

use wide::u8x32;

/// Records whose keys are data, such as ids, would fill any table.
const MOST_KEYS: usize = 128;
/// How many kinds of object have a first key of their own.
const STARTS: usize = 8;

/// The keys that were met, with the meaning `M` of each.
pub(super) struct KeyOrder<M> {
    keys: Vec<Written<M>>,
    /// For each [`Place`], the number of the key that came next.
    next: [u8; MOST_KEYS + STARTS],
}

/// A key from the brace or comma before it to its colon, and then whatever followed.
struct Written<M> {
    bytes: u8x32,
    length: u32,
    meaning: M,
}

impl<M> Written<M> {
    #[inline(always)]
    fn starts(&self, json: u8x32) -> bool {
        self.bytes.simd_eq(json).to_bitmask().trailing_ones() >= self.length
    }
}

/// Where a parser is in an object: at its start, or after the value of some key.
#[derive(Clone, Copy)]
pub(super) struct Place(usize);

impl Place {
    pub fn start(kind: usize) -> Self {
        Self(MOST_KEYS + kind % STARTS)
    }
}

impl<M: Copy> KeyOrder<M> {
    pub fn new() -> Self {
        Self { keys: Vec::new(), next: [u8::MAX; _] }
    }

    /// If `json` starts with the key expected at `place`: its length, meaning, and the next place.
    #[inline(always)]
    pub fn expected(&self, place: Place, json: &[u8]) -> Option<(usize, M, Place)> {
        let number = usize::from(self.next[place.0]);
        let key = self.keys.get(number)?;
        let is_there = key.starts(u8x32::from(*json.first_chunk()?));
        is_there.then_some((key.length as usize, key.meaning, Place(number)))
    }

    /// Notes that the first `length` bytes of `json` came at `place`. It gives the place after them,
    /// unless they are too long or there is no more room.
    pub fn learn(&mut self, place: Place, json: &[u8], length: usize, meaning: M) -> Option<Place> {
        let bytes = u8x32::from(*json.first_chunk().filter(|chunk| length <= chunk.len())?);
        let number = self.keys.iter().position(|key| key.starts(bytes)).unwrap_or(self.keys.len());
        if number == MOST_KEYS {
            return None;
        } else if number == self.keys.len() {
            self.keys.push(Written { bytes, length: length as u32, meaning });
        }
        self.next[place.0] = number as u8;
        Some(Place(number))
    }
}
