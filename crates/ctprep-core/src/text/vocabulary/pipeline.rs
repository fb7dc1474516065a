//! Byte-level BPE and Unigram, which the `tokenizers` crate runs as their `tokenizer.json` says.
//! Where that allows it, most words take a faster way: `byte_level` or `lattice`, behind a `cache`.

use serde_json::{Value, json};
use tokenizers::pipeline::normalize_all;
use tokenizers::{EncodeOptions, Tokenizer};

use super::byte_level::ByteLevel;
use super::cache::{Cache, Wordwise};
use super::definition::by_id;
use super::lattice::{Lattice, Pieces};
use super::lists::Lists;
use super::{BERT_SPECIALS, Checked, Kind, ROBERTA_SPECIALS, Role, Specials};
use crate::output::fingerprint;
use crate::text::ascii;
use crate::text::normalize::chars::is_word;
use crate::text::scripts::is_ideographic;

/// Normalisers that treat each word as they would if it stood alone.
const LOCAL: [&str; 6] = ["NFC", "NFD", "NFKC", "NFKD", "StripAccents", "Precompiled"];

pub struct Pipeline {
    pub kind: Kind,
    pub lower_case: bool,
    pub strip_accents: bool,
    pub fingerprint: String,
    tokenizer: Tokenizer,
    options: EncodeOptions,
    words: Option<Words>,
}

/// What cuts single words, for a model in which no rule reaches from one word into the next.
enum Words {
    ByteLevel(ByteLevel),
    Unigram(Pieces),
}

impl Pipeline {
    pub fn new(definition: &str) -> Checked<(Self, Vec<String>, Specials, Vec<Role>)> {
        let mut json: Value = serde_json::from_str(definition).map_err(|e| e.to_string())?;
        let splits = steps(&json["pre_tokenizer"], "pretokenizers");
        let has_split = |name: &str| splits.iter().any(|step| step["type"] == name);
        let (kind, mut tokens) = match &json["model"]["vocab"] {
            Value::Array(pieces) if has_split("Metaspace") && json["model"]["unk_id"].is_u64() => {
                let spelled = pieces.iter().map(|piece| piece[0].as_str().map(str::to_owned));
                (Kind::Unigram, spelled.collect::<Option<_>>().ok_or("a token is no string")?)
            }
            vocabulary if has_split("ByteLevel") => (Kind::Bpe, by_id(vocabulary)?),
            _ => return Err("its model is neither byte-level BPE nor Unigram".into()),
        };
        let mut added: Vec<&Value> =
            json["added_tokens"].as_array().into_iter().flatten().collect();
        added.sort_by_key(|token| token["id"].as_u64());
        let mut roles: Vec<Role> = tokens.iter().map(|token| role(&spell(kind, token))).collect();
        for token in &added {
            let (id, content) = token["id"]
                .as_u64()
                .map(|id| id as usize)
                .zip(token["content"].as_str())
                .filter(|&(id, _)| id <= tokens.len())
                .ok_or("its ids have gaps")?;
            if id == tokens.len() {
                tokens.push(content.into());
                roles.push(Role::default());
            }
            roles[id] = Role::default();
        }
        let specials = Specials::find(&tokens, BERT_SPECIALS)
            .or_else(|_| Specials::find(&tokens, ROBERTA_SPECIALS))?;
        let Specials { pad, cls, sep, mask, unknown } = specials;
        let special_ids = [pad, cls, sep, mask, unknown].map(|id| id as usize);
        special_ids.iter().for_each(|&id| roles[id] = Role::default());

        let is_special = |token: &Value| special_ids.iter().any(|&id| token["id"] == id);
        added.retain(|token| token["special"] != true && !is_special(token));
        let normalizers = steps(&json["normalizer"], "normalizers");
        let has = |name: &str| normalizers.iter().any(|step| step["type"] == name);
        let (lower_case, strip_accents) = (has("Lowercase"), has("StripAccents"));
        let is_wordwise = kind == Kind::Unigram
            && normalizers.iter().all(|step| LOCAL.iter().any(|&n| step["type"] == n))
            && splits.iter().all(|step| splits_at_spaces(step))
            && added.is_empty();
        let fingerprint = fingerprint(&(&json["model"], &normalizers, &splits, &added));
        let byte_level = ByteLevel::new(&json["model"], &normalizers, &splits, &added);

        for token in
            json.get_mut("added_tokens").and_then(Value::as_array_mut).into_iter().flatten()
        {
            token["special"] = (token["special"] == true || is_special(token)).into();
        }
        if kind == Kind::Unigram {
            hide(&mut json, &special_ids, &tokens);
            let pieces = json["model"]["vocab"].as_array_mut().into_iter().flatten();
            for score in pieces.filter_map(|piece| piece.get_mut(1)) {
                if let Some(rounded) = score.as_f64().and_then(as_the_library_reads) {
                    *score = rounded.into();
                }
            }
        }
        for unused in ["post_processor", "decoder", "padding", "truncation"] {
            json[unused] = Value::Null;
        }
        json["model"].as_object_mut().and_then(|model| model.remove("dropout"));
        tokenizers::canonicalize_value(&mut json).map_err(|cause| cause.to_string())?;
        let tokenizer = tokenizers::from_json(&json.to_string()).map_err(|e| e.to_string())?;
        let options = EncodeOptions::no_specials().with_encode_special_tokens(true);
        let ascii: String = (' '..='~').collect();
        let keeps_ascii =
            normalize_all(tokenizer.get_normalizers(), &ascii).is_ok_and(|s| s == ascii);
        let pieces = (is_wordwise && keeps_ascii).then(|| pieces(&json, &tokens, &roles)).flatten();
        let words = pieces.map(Words::Unigram).or(byte_level.map(Words::ByteLevel));
        let pipeline =
            Self { kind, lower_case, strip_accents, fingerprint, tokenizer, options, words };
        Ok((pipeline, tokens, specials, roles))
    }

    /// Adds a list of ids for each of `texts`.
    pub fn encode(&self, texts: &[&str], cache: &mut Cache, ids: &mut Lists) {
        let by_the_crate = |text: &str, ids: &mut Vec<u32>| self.by_the_crate(text, ids);
        match &self.words {
            Some(Words::ByteLevel(model)) => cache.encode(&(model, by_the_crate), texts, ids),
            Some(Words::Unigram(pieces)) => cache.encode(&(pieces, self), texts, ids),
            None => {
                for text in texts {
                    by_the_crate(text, &mut ids.values);
                    ids.close();
                }
            }
        }
    }

    fn by_the_crate(&self, text: &str, ids: &mut Vec<u32>) {
        let mut tokens = Vec::new();
        let result = self.tokenizer.encode_into(text, &self.options, &mut tokens);
        result.expect("every byte has a token, or there is one for the unknown");
        ids.extend(tokens.iter().map(|token| token.id()));
    }

    /// The text of a token that starts with a space and holds whole characters.
    pub fn word(&self, token: &str) -> Option<String> {
        let spelled = String::from_utf8(spell(self.kind, token)).ok()?;
        let word = spelled.strip_prefix(' ')?;
        (!word.is_empty() && !word.contains(char::is_whitespace)).then(|| word.to_owned())
    }
}

impl Wordwise for (&Pieces, &Pipeline) {
    fn encode(&self, words: &[&str], ids: &mut Lists) {
        let (&(pieces, pipeline), mut lattice) = (self, Lattice::default());
        for &spaced in words {
            let normal = match ascii::printable(spaced, false) == spaced.len() {
                true => Ok(spaced.into()),
                false => normalize_all(pipeline.tokenizer.get_normalizers(), spaced),
            };
            let word = normal.as_deref().map_or("", |text| text.strip_prefix(' ').unwrap_or(text));
            let is_gap = |c: char| c.is_whitespace() || c.is_control() || c == '▁';
            let values = &mut ids.values;
            if word.is_empty()
                || word.contains(is_gap)
                || !pieces.encode(word, &mut lattice, values)
            {
                pipeline.by_the_crate(spaced, values);
            }
            ids.close();
        }
    }
}

/// The steps of a component, which may be a sequence of others under `key`.
fn steps<'a>(component: &'a Value, key: &str) -> Vec<&'a Value> {
    match &component[key] {
        Value::Array(inner) => inner.iter().flat_map(|step| steps(step, key)).collect(),
        _ if component.is_null() => vec![],
        _ => vec![component],
    }
}

/// Whether this step makes one stretch of each word, and starts it with `▁`.
fn splits_at_spaces(step: &Value) -> bool {
    step["type"] == "WhitespaceSplit"
        || step["type"] == "Metaspace"
            && step["replacement"] == "▁"
            && step["prepend_scheme"] != "never"
            && ["split", "add_prefix_space"].iter().all(|&flag| step[flag] != false)
}

fn pieces(json: &Value, tokens: &[String], roles: &[Role]) -> Option<Pieces> {
    let scores = json["model"]["vocab"].as_array()?.iter().map(|piece| piece[1].as_f64());
    let scores: Vec<f64> = scores.collect::<Option<_>>()?;
    let ordinary = (0..scores.len()).filter(|&id| roles[id].is_ordinary);
    Pieces::new(ordinary.map(|id| (spell(Kind::Unigram, &tokens[id]), id as u32)).collect(), scores)
}

/// Unigram has the special tokens among its pieces, and would find them in a post. No piece of
/// text has a space in it, so one before their names puts them out of reach.
fn hide(json: &mut Value, ids: &[usize], tokens: &[String]) {
    for &id in ids {
        let hidden = json!(format!(" {}", tokens[id]));
        if let Some(piece) = json.pointer_mut(&format!("/model/vocab/{id}/0")) {
            *piece = hidden.clone();
        }
        let added =
            json.get_mut("added_tokens").and_then(Value::as_array_mut).into_iter().flatten();
        added.filter(|token| token["id"] == id).for_each(|token| token["content"] = hidden.clone());
    }
}

/// `tokenizers` 0.23 reads a number by dividing its digits by a power of ten, which can change its
/// last bit. That bit decides between `c cc` and `cc c`, whose scores add up to the same.
fn as_the_library_reads(score: f64) -> Option<f64> {
    let printed = score.abs().to_string();
    let (whole, fraction) = printed.split_once('.')?;
    let digits: u64 = [whole, fraction].concat().parse().ok()?;
    Some((digits as f64 / 10_u64.checked_pow(fraction.len() as u32)? as f64).copysign(score))
}

/// The bytes of text that a token stands for.
fn spell(kind: Kind, token: &str) -> Vec<u8> {
    // GPT-2 writes the bytes that are no visible Latin-1 character from U+0100 on, in order.
    let byte = |c: char| match c as u32 {
        code @ 0x100..=0x120 => code - 0x100,
        code @ 0x121..=0x142 => code - 0x121 + 0x7f,
        0x143 => 0xad,
        code => code,
    };
    match kind {
        Kind::Bpe => token.chars().map(|c| byte(c) as u8).collect(),
        _ => token.replace('▁', " ").into_bytes(),
    }
}

/// As in WordPiece, a punctuation mark or a Chinese character starts a word even after no space.
fn role(spelled: &[u8]) -> Role {
    let first = spelled.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    let continues = match first {
        Some(c) => is_word(c) && !is_ideographic(c),
        // Part of a character. Symbols, emoji and Chinese start with the bytes from E2 up.
        None => spelled.first().is_some_and(|&byte| byte < 0xe2),
    };
    Role { is_ordinary: true, continues, is_unfinished: false }
}
