//! The probabilities of texts that were seen before, which most texts of an archive were.

use std::sync::Mutex;

use xxhash_rust::xxh3::xxh3_128;

/// So many that two threads seldom want the same.
const SHARDS: usize = 1 << 8;
/// A text is known by a hash of this many words. No hash is all zeros, as an empty slot is.
const KEY: usize = 4;

/// Each text has one slot, and takes it from any other. What it holds never changes a result.
pub(super) struct Cache {
    shards: Vec<Mutex<Vec<u32>>>,
    /// In each shard.
    slots: usize,
    labels: usize,
}

impl Cache {
    pub fn new(bytes: u64, labels: usize) -> Self {
        let slots = (bytes as usize / SHARDS / (4 * (KEY + labels))).max(1);
        let shard = |_| Mutex::new(vec![0; slots * (KEY + labels)]);
        Self { shards: (0..SHARDS).map(shard).collect(), slots, labels }
    }

    /// Fills `out` with what is known of `text`, or else has `compute` do so.
    pub fn get(&self, text: &str, out: &mut [f32], compute: impl FnOnce(&mut [f32])) {
        let mut key: [u32; KEY] = bytemuck::cast(xxh3_128(text.as_bytes()));
        key[3] |= 1;
        let shard = &self.shards[key[0] as usize % SHARDS];
        let start = ((u64::from(key[1]) * self.slots as u64) >> 32) as usize * (KEY + self.labels);
        let (name, values) = (start..start + KEY, start + KEY..start + KEY + self.labels);
        {
            let words = shard.lock().unwrap();
            if words[name.clone()] == key {
                return out.copy_from_slice(bytemuck::cast_slice(&words[values]));
            }
        }
        compute(out);
        let mut words = shard.lock().unwrap();
        words[name].copy_from_slice(&key);
        words[values].copy_from_slice(bytemuck::cast_slice(out));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_text_is_computed_once_and_a_full_cache_mixes_none_up() {
        for (bytes, most) in [(1 << 24, 1010), (0, 3000)] {
            let (cache, mut computed) = (Cache::new(bytes, 2), 0);
            for number in (0..3000).map(|turn| turn % 1000) {
                let (expected, mut found) = ([number as f32, 0.5], [0.0; 2]);
                cache.get(&number.to_string(), &mut found, |out| {
                    computed += 1;
                    out.copy_from_slice(&expected);
                });
                assert_eq!(found, expected);
            }
            assert!((1000..=most).contains(&computed));
        }
    }
}
