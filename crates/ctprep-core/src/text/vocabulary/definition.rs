//! What a model's files say about its tokens, in any of the layouts that the hub has.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::stated::{self, Casing, read};
use super::{Checked, sentencepiece};
use crate::error::{Error, InFile, Result};

/// What the first step of the text rules in an exported `tokenizer.json` replaces with itself.
pub const RULES_MARK: &str = "ctprep text rules";

const CODES: &str = "bpe.codes";

/// All that decides the ids.
#[derive(Serialize, Deserialize)]
pub enum Definition {
    WordPiece(Vec<String>, Casing),
    /// The text of a `tokenizer.json`.
    Pipeline(String),
    /// The texts of `vocab.txt` and `bpe.codes`.
    Bertweet {
        dictionary: String,
        codes: String,
    },
}

pub fn refusal(path: &Path, cause: String) -> Error {
    let kinds = "not a WordPiece vocabulary, nor one of RoBERTa's, XLM-R's or BERTweet's kind";
    Error::input(path, format!("{kinds}: {cause}"))
}

impl Definition {
    pub fn load(path: &Path) -> Result<Self> {
        if path.extension().is_some_and(|ending| ending == "model") {
            let json = sentencepiece::parts(&std::fs::read(path).reading(path)?);
            let cause = || refusal(path, "it is no SentencePiece model in XLM-R's layout".into());
            return Ok(Self::Pipeline(json.ok_or_else(cause)?.to_string()));
        }
        let (text, codes) = (read(path)?, path.with_file_name(CODES));
        let tokens = match serde_json::from_str::<Value>(&text) {
            Ok(mut json) if json["model"].is_object() => {
                if !is_wordpiece(&json["model"]) {
                    remove_rules(&mut json["normalizer"]);
                    return Ok(Self::Pipeline(json.to_string()));
                }
                by_id(&json["model"]["vocab"]).map_err(|cause| refusal(path, cause))?
            }
            Ok(json) if json.is_object() => return with_merges(json, path),
            _ if codes.is_file() && !text.contains("[MASK]\n") => {
                return Ok(Self::Bertweet { dictionary: text, codes: read(&codes)? });
            }
            _ => text.lines().map(|line| line.trim_end().to_owned()).collect(),
        };
        Ok(Self::WordPiece(tokens, Casing::beside(path)?))
    }

    pub fn files(&self) -> Vec<(&'static str, String)> {
        match self {
            Self::WordPiece(tokens, _) => vec![("vocab.txt", tokens.join("\n") + "\n")],
            Self::Pipeline(json) => vec![("tokenizer.json", json.clone())],
            Self::Bertweet { dictionary, codes } => {
                vec![("vocab.txt", dictionary.clone()), (CODES, codes.clone())]
            }
        }
    }
}

fn is_wordpiece(model: &Value) -> bool {
    model["continuing_subword_prefix"] == "##" && model["merges"].is_null()
}

/// The keys of an object whose values are the ids from 0 up.
pub fn by_id(vocabulary: &Value) -> Checked<Vec<String>> {
    let entries = vocabulary.as_object().ok_or("it lists no tokens")?.iter();
    let mut entries: Vec<_> = entries.map(|(token, id)| (id.as_u64(), token)).collect();
    entries.sort_unstable();
    if entries.iter().zip(0..).any(|((id, _), expected)| *id != Some(expected)) {
        return Err("its ids have gaps".into());
    }
    Ok(entries.into_iter().map(|(_, token)| token.clone()).collect())
}

/// An exported model has our text rules before its own normaliser. We apply the real ones.
fn remove_rules(normalizer: &mut Value) {
    let first = normalizer.pointer("/normalizers/0/normalizers/0/content");
    if first.is_some_and(|content| content == RULES_MARK) {
        *normalizer = normalizer["normalizers"][1].clone();
    }
}

/// RoBERTa's older layout, which Cardiff's models have: `vocab.json` and `merges.txt`.
fn with_merges(vocabulary: Value, path: &Path) -> Result<Definition> {
    let merges = read(&path.with_file_name("merges.txt"))?;
    let merges: Vec<_> =
        merges.lines().filter(|line| !line.is_empty() && !line.starts_with("#version")).collect();
    let bytes = json!({
        "type": "ByteLevel", "add_prefix_space": stated::adds_prefix_space(path)?,
        "trim_offsets": true, "use_regex": true,
    });
    let json = json!({
        "normalizer": null,        "pre_tokenizer": bytes, "decoder": bytes,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    });
    Ok(Definition::Pipeline(json.to_string()))
}
