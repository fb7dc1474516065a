//! Instances as TFRecords of `tf.train.Example`.
//!
//! The message has one fixed shape, so it is written directly, without building it first.

use std::sync::LazyLock;

use super::{Batch, FEATURES, Instance, Shape, Values};
use crate::error::Result;
use crate::output::PendingFile;

/// Protobuf's tags for fields 1 to 3 when they hold a length and bytes.
const FIELD_1: u8 = 0x0a;
const FIELD_2: u8 = 0x12;
const FIELD_3: u8 = 0x1a;
/// The fields of `Feature`.
const FLOATS: u8 = FIELD_2;
const INTEGERS: u8 = FIELD_3;
/// Small enough to stay in the cache from encoding through checksum to `write`.
const FLUSH_AT: usize = 1 << 17;

pub(crate) struct Writer {
    file: PendingFile,
    shape: Shape,
    out: Vec<u8>,
    features: [Feature; FEATURES.len()],
}

/// One entry of the map in `Features`: the name, and a `Feature` around a packed list.
struct Feature {
    name: &'static str,
    kind: u8,
    /// At least as long as the list, which is its first `size` bytes.
    list: Vec<u8>,
    size: usize,
    /// What stands before a list of each size that has occurred.
    heads: Vec<Vec<u8>>,
}

impl Writer {
    pub fn new(file: PendingFile, shape: Shape) -> Self {
        let room = 4 * shape.length.max(shape.predictions);
        let features = FEATURES.map(|name| {
            let kind = if name == "masked_lm_weights" { FLOATS } else { INTEGERS };
            Feature { name, kind, list: vec![0; room], size: 0, heads: vec![vec![]; room + 1] }
        });
        Self { file, shape, out: Vec::new(), features }
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        for instance in batch.iter() {
            self.fill_features(instance);
            self.push_record();
            if self.out.len() >= FLUSH_AT {
                self.file.append(&self.out)?;
                self.out.clear();
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<PendingFile> {
        self.file.append(&self.out)?;
        Ok(self.file)
    }

    fn fill_features(&mut self, Instance { tokens, first_length, masks, random_next }: Instance) {
        let Shape { length, predictions, pad, .. } = self.shape;
        let [ids, used, segments, positions, targets, weights, label] = &mut self.features;
        ids.set_varints(tokens.iter().copied(), pad, length);
        used.set_zeros(length)[..tokens.len()].fill(1);
        segments.set_zeros(length)[first_length..tokens.len()].fill(1);
        positions.set_varints(masks.iter().map(|&[position, _]| position), 0, predictions);
        targets.set_varints(masks.iter().map(|&[_, id]| id), 0, predictions);
        let floats = weights.set_zeros(4 * predictions).as_chunks_mut().0;
        floats[..masks.len()].fill(1_f32.to_le_bytes());
        label.set_zeros(1)[0] = random_next.into();
    }

    /// A record is its length, that length's checksum, the message and the message's checksum.
    fn push_record(&mut self) {
        let features = &mut self.features[..FEATURES.len() - usize::from(!self.shape.paired)];
        let content = features.iter_mut().map(|f| f.head().len() + f.size).sum();
        let size = (field_size(content) as u64).to_le_bytes();
        self.out.extend_from_slice(&size);
        self.out.extend_from_slice(&masked_crc(&size));
        let start = self.out.len();
        push_header(&mut self.out, FIELD_1, content);
        for feature in features {
            self.out.extend_from_slice(feature.head());
            self.out.extend_from_slice(&feature.list[..feature.size]);
        }
        let crc = masked_crc(&self.out[start..]);
        self.out.extend_from_slice(&crc);
    }
}

impl Feature {
    fn set_zeros(&mut self, size: usize) -> &mut [u8] {
        self.size = size;
        self.list[..size].fill(0);
        &mut self.list[..size]
    }

    /// `count` varints: `values`, then `pad`.
    fn set_varints(&mut self, values: impl ExactSizeIterator<Item = u32>, pad: u32, count: usize) {
        let (padding, known) = (count - values.len(), &**VARINTS);
        let list = self.set_zeros(4 * count);
        let mut put = |end: usize, value: u32| {
            let (bytes, size) = known.get(value as usize).copied().unwrap_or_else(|| varint(value));
            list[end..end + 4].copy_from_slice(&bytes);
            end + usize::from(size)
        };
        let end = values.fold(0, &mut put);
        // Zeros are already there.
        self.size =
            if pad == 0 { end + padding } else { std::iter::repeat_n(pad, padding).fold(end, put) };
    }

    fn head(&mut self) -> &[u8] {
        if self.heads[self.size].is_empty() {
            self.make_head();
        }
        &self.heads[self.size]
    }

    #[cold]
    fn make_head(&mut self) {
        let head = &mut self.heads[self.size];
        let list = field_size(self.size);
        let feature = field_size(list);
        push_header(head, FIELD_1, field_size(self.name.len()) + field_size(feature));
        push_header(head, FIELD_1, self.name.len());
        head.extend_from_slice(self.name.as_bytes());
        push_header(head, FIELD_2, feature);
        push_header(head, self.kind, list);
        push_header(head, FIELD_1, self.size);
    }
}

fn masked_crc(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

/// The varints of most ids. Working each out would take a tenth of all time.
static VARINTS: LazyLock<Vec<([u8; 4], u8)>> = LazyLock::new(|| (0..1 << 15).map(varint).collect());

/// A value below 2²⁸ as a varint, and its size.
fn varint(value: u32) -> ([u8; 4], u8) {
    let size = (value | 1).ilog2() as usize / 7 + 1;
    let byte = |at: usize| (value >> (7 * at)) as u8 & 0x7f | u8::from(at + 1 < size) << 7;
    (std::array::from_fn(byte), size as u8)
}

fn field_size(content: usize) -> usize {
    1 + usize::from(varint(content as u32).1) + content
}

fn push_header(out: &mut Vec<u8>, tag: u8, content: usize) {
    let ([a, b, c, d], size) = varint(content as u32);
    let end = out.len() + 1 + usize::from(size);
    out.extend_from_slice(&[tag, a, b, c, d]);
    out.truncate(end);
}

/// Takes one record off `bytes` and puts its features in `row`. `None` if it is not one of ours.
pub(super) fn read(bytes: &mut &[u8], row: &mut Values) -> Option<()> {
    let mut checked = |length: usize| {
        let part = bytes.split_off(..length)?;
        (bytes.split_off(..4)? == masked_crc(part)).then_some(part)
    };
    let length = u64::from_le_bytes(checked(8)?.try_into().ok()?);
    let (_, mut features) = take_field(&mut checked(length.try_into().ok()?)?)?;
    row.iter_mut().for_each(Vec::clear);
    while !features.is_empty() {
        let (_, mut entry) = take_field(&mut features)?;
        let ((_, name), (_, mut feature)) = (take_field(&mut entry)?, take_field(&mut entry)?);
        let values = &mut row[FEATURES.iter().position(|known| known.as_bytes() == name)?];
        let (kind, mut list) = take_field(&mut feature)?;
        let (_, mut packed) = take_field(&mut list)?;
        while !packed.is_empty() {
            values.push(match kind {
                FLOATS => {
                    let value = f32::from_le_bytes(packed.split_off(..4)?.try_into().ok()?);
                    (value.fract() == 0.0).then_some(value as i64)?
                }
                _ => take_varint(&mut packed)? as i64,
            });
        }
    }
    Some(())
}

fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = 1 + bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    Some(
        bytes
            .split_off(..length)?
            .iter()
            .rfold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)),
    )
}

/// The tag and content of a field that holds a length and bytes.
fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let (tag, length) = (*bytes.split_off_first()?, take_varint(bytes)?);
    Some((tag, bytes.split_off(..length.try_into().ok()?)?))
}
