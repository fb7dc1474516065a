//! XLM-R's `sentencepiece.bpe.model`, which is all that some of Cardiff's models have. Despite its
//! name it holds a Unigram model, as a protocol buffer.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::ROBERTA_SPECIALS;

/// The normaliser, pre-tokenizer and model of a `tokenizer.json`; none for a file of another kind.
pub fn parts(file: &[u8]) -> Option<Value> {
    let (mut pieces, mut normalizer) = (Vec::new(), Value::Null);
    for (number, content) in fields(file)? {
        let inner = fields(content)?;
        let field = |wanted| inner.iter().find(|field| field.0 == wanted).map(|field| field.1);
        match number {
            1 => {
                let score = f32::from_le_bytes(field(2)?.try_into().ok()?);
                pieces.push((str::from_utf8(field(1)?).ok()?, f64::from(score)));
            }
            // The trainer's settings, of which the third is the kind of model.
            2 if field(3).is_some_and(|kind| kind != [1]) => return None,
            3 if let Some(table) = field(2).filter(|table| !table.is_empty()) => {
                let table = BASE64_STANDARD.encode(table);
                normalizer = json!({"type": "Precompiled", "precompiled_charsmap": table});
            }
            _ => {}
        }
    }
    // fairseq put its own four special tokens in place of these three, and the mask last.
    let [pad, cls, sep, mask, unknown] = ROBERTA_SPECIALS.map(|name| (name, 0.0));
    let ordinary = pieces.strip_prefix(&[unknown, cls, sep])?;
    let vocabulary = [&[cls, pad, sep, unknown], ordinary, &[mask]].concat();
    let spaces = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"});
    Some(json!({
        "normalizer": normalizer,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, spaces]},
        "decoder": spaces,
        "model": {"type": "Unigram", "unk_id": 3, "vocab": vocabulary},
    }))
}

/// The number and the bytes of each field of a message.
fn fields(mut message: &[u8]) -> Option<Vec<(u64, &[u8])>> {
    let mut found = Vec::new();
    while !message.is_empty() {
        let tag = varint(&mut message)?;
        let length = match tag & 7 {
            0 => varint_length(message)?,
            1 => 8,
            2 => varint(&mut message)?.try_into().ok()?,
            5 => 4,
            _ => return None,
        };
        found.push((tag >> 3, message.split_off(..length)?));
    }
    Some(found)
}

fn varint_length(bytes: &[u8]) -> Option<usize> {
    Some(1 + bytes.iter().position(|&byte| byte < 0x80)?)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let digits = bytes.split_off(..varint_length(bytes)?)?;
    Some(digits.iter().rev().fold(0, |value, digit| value << 7 | u64::from(digit & 0x7f)))
}
