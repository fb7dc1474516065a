//! Lays a batch of instances out in full rows, and deals the rows into micro-batches.
//!
//! A *micro-batch* is what one device computes at a time. The layout depends on the batch alone,
//! so every host makes the same one, and so does a run that is resumed.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::random::Random;
use crate::shards::Batch;

/// The width of a TPU's matrix unit.
const TILE: usize = 128;

/// What the devices can take.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Packer {
    /// The most tokens in an instance.
    pub length: usize,
    /// Devices that compute side by side. The number of micro-batches is a multiple of this.
    pub replicas: usize,
    /// About how many instances one device holds at a time.
    pub micro_batch_size: usize,
    /// Round sizes up to a few values, for an engine that compiles anew for each shape.
    pub few_shapes: bool,
}

/// One array of a packed batch. Its first axis counts the micro-batches.
#[derive(Debug)]
pub struct Feature {
    /// See [`Packer::pack`].
    pub name: &'static str,
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// Row after row.
    pub values: Vec<i32>,
}

/// The numbers of the instances in each row.
type Rows = Vec<Vec<usize>>;

impl Packer {
    /// | Features | Shape after the first axis | Hold |
    /// |---|---|---|
    /// | `token_ids`, `type_ids`, `positions` | rows, tokens | The encoder's inputs |
    /// | `owners` | rows, tokens | The token's instance, by its number in `batch` |
    /// | `noise` | rows, tokens | A random odd number for dropout, which depends only on `seed`, `step`, the instance and the position |
    /// | `cls_at`, `instances`, `random_next` | rows, slots | Each instance's start, number and label |
    /// | `mask_at` | rows, slots | Where each mask is in its row |
    /// | `mask_slots`, `mask_ids` | masks | The slots of `mask_at` that are in use, and their targets |
    ///
    /// What is unused is -1 in `owners`, `instances`, `random_next` and `mask_ids`.
    pub fn pack(&self, batch: &Batch, seed: u64, step: u64) -> Vec<Feature> {
        let lengths: Vec<usize> = batch.iter().map(|instance| instance.tokens.len()).collect();
        let parts = self.replicas * lengths.len().div_ceil(self.replicas * self.micro_batch_size);
        let (rows, [height, width, slots]) = self.plan(&lengths, parts.max(1));
        let masks_in = |row: &Vec<usize>| row.iter().map(|&n| batch.get(n).masks.len()).sum();
        let mut mask_width: usize = rows.iter().map(masks_in).max().unwrap_or(0);
        let in_part = |part| rows.iter().skip(part).step_by(parts).map(masks_in).sum();
        let mut masks: usize = (0..parts).map(in_part).max().unwrap_or(0);
        if self.few_shapes {
            mask_width = mask_width.next_multiple_of(8);
            masks = height * mask_width;
        }

        let blank = |name, sizes: &[usize], unused| {
            let shape = [&[parts], sizes].concat();
            Feature { name, values: vec![unused; shape.iter().product()], shape }
        };
        let mut features = [
            blank("token_ids", &[height, width], 0),
            blank("type_ids", &[height, width], 0),
            blank("positions", &[height, width], 0),
            blank("owners", &[height, width], -1),
            blank("noise", &[height, width], 0),
            blank("cls_at", &[height, slots], 0),
            blank("instances", &[height, slots], -1),
            blank("random_next", &[height, slots], -1),
            blank("mask_at", &[height, mask_width], 0),
            blank("mask_slots", &[masks], 0),
            blank("mask_ids", &[masks], -1),
        ];
        let [ids, types, positions, owners, noise, cls_at, instances, random_next, rest @ ..] =
            features.each_mut().map(|feature| &mut feature.values[..]);
        let [mask_at, mask_slots, mask_ids] = rest;
        let (of_step, mut listed) = (Random::new(seed).branch(step), vec![0; parts]);
        for (turn, row) in rows.iter().enumerate() {
            let (part, line) = (turn % parts, turn / parts);
            let (at, mut start, mut mask) = (part * height + line, 0, 0);
            for (slot, &number) in (at * slots..).zip(row) {
                let (instance, mut random) = (batch.get(number), of_step.branch(number as u64));
                let places = (at * width + start..).zip(instance.tokens);
                for (position, (place, &id)) in places.enumerate() {
                    (ids[place], positions[place]) = (id as i32, position as i32);
                    types[place] = (position >= instance.first_length).into();
                    (owners[place], noise[place]) = (number as i32, random.next() as i32 | 1);
                }
                (cls_at[slot], instances[slot]) = (start as i32, number as i32);
                random_next[slot] = instance.random_next.into();
                for &[position, id] in instance.masks {
                    mask_at[at * mask_width + mask] = start as i32 + position as i32;
                    let entry = part * masks + listed[part];
                    (mask_slots[entry], mask_ids[entry]) =
                        ((line * mask_width + mask) as i32, id as i32);
                    (mask, listed[part]) = (mask + 1, listed[part] + 1);
                }
                start += instance.tokens.len();
            }
        }
        features.into()
    }

    /// The rows, and the rows, tokens and instance slots of each of `parts` micro-batches.
    fn plan(&self, lengths: &[usize], parts: usize) -> (Rows, [usize; 3]) {
        let longest = lengths.iter().copied().max().unwrap_or(0);
        if self.few_shapes {
            let width = longest.max(self.length).next_multiple_of(TILE);
            let rows = first_fit(lengths, width, width / 8);
            let height = rows.len().div_ceil(parts).max(1);
            let grain = (height.next_power_of_two() / 16).max(4);
            return (rows, [height.next_multiple_of(grain), width, width / 8]);
        }
        // 32 posts fill rows of one fixed length to 92%, and the best of these to 98%.
        let plans = (0..12).map(|wider| {
            let rows = first_fit(lengths, longest.max(72) + 8 * wider, usize::MAX);
            let tokens = rows.iter().map(|row| row.iter().map(|&n| lengths[n]).sum()).max();
            let slots = rows.iter().map(Vec::len).max();
            let sizes = [rows.len().div_ceil(parts), tokens.unwrap_or(0), slots.unwrap_or(0)];
            (rows, sizes)
        });
        // In BERT-Base, attention over 1,700 tokens would cost a token as much as all the rest.
        plans
            .min_by_key(|(_, [height, width, _])| height * width * (1700 + width))
            .expect("twelve plans")
    }
}

/// First-fit decreasing: each row takes the longest instance that still fits, again and again.
fn first_fit(lengths: &[usize], width: usize, slots: usize) -> Rows {
    let mut left: BTreeSet<(usize, usize)> = lengths.iter().copied().zip(0..).collect();
    let mut rows = Rows::new();
    while !left.is_empty() {
        let (mut row, mut room) = (Vec::new(), width);
        while let Some(&(length, number)) = left.range(..=(room, usize::MAX)).next_back()
            && row.len() < slots
        {
            left.remove(&(length, number));
            row.push(number);
            room -= length;
        }
        rows.push(row);
    }
    rows
}
