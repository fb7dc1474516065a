//! What a model's folder says about case, accents and the text that the model was trained on.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, InFile, Result};
use crate::text::normalize;

/// The files that may state the casing, with where each does. The first that says anything counts.
/// The manifest is that of a folder of instances.
const SOURCES: [(&str, [&str; 2]); 4] = [
    ("tokenizer_config.json", ["/do_lower_case", "/strip_accents"]),
    ("tokenizer.json", ["/normalizer/lowercase", "/normalizer/strip_accents"]),
    (
        "tokenizer.json",
        ["/normalizer/normalizers/1/lowercase", "/normalizer/normalizers/1/strip_accents"],
    ),
    ("manifest.json", ["/vocabulary/lower_case", "/vocabulary/strip_accents"]),
];

/// Each is `None` where nothing is stated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Casing {
    pub lower_case: Option<bool>,
    pub strip_accents: Option<bool>,
}

impl Casing {
    /// What is stated for this vocabulary file.
    pub fn beside(vocabulary: &Path) -> Result<Self> {
        for (name, pointers) in SOURCES {
            // Whether the hub's cache holds a `tokenizer.json` too is chance.
            if name == "tokenizer.json" && !vocabulary.ends_with(name) {
                continue;
            }
            let json = beside(vocabulary, name)?;
            let [lower_case, strip_accents] = pointers.map(|at| json.pointer(at)?.as_bool());
            if lower_case.or(strip_accents).is_some() {
                return Ok(Self { lower_case, strip_accents });
            }
        }
        Ok(Self::default())
    }
}

/// The text rules that ctprep saved with the model of this vocabulary file.
pub fn normalizer(vocabulary: &Path) -> Result<Option<normalize::Options>> {
    let config = beside(vocabulary, "config.json")?;
    let stated = Option::deserialize(&config["ctprep"]["normalizer"]);
    let stated = stated.reading(vocabulary.with_file_name("config.json"))?;
    Ok(stated.map(|normalize::Options { style, cased }| normalize::Options::new(style, cased)))
}

/// Whether a space is put before a text, so that its first word is cut like any other.
pub fn adds_prefix_space(vocabulary: &Path) -> Result<bool> {
    Ok(beside(vocabulary, "tokenizer_config.json")?["add_prefix_space"] == true)
}

/// The text of a file, without a byte-order mark.
pub fn read(path: &Path) -> Result<String> {
    Ok(std::fs::read_to_string(path).reading(path)?.trim_start_matches('\u{feff}').to_owned())
}

/// The JSON file `name`, or null. A vocabulary with a name of its own belongs to no folder.
fn beside(vocabulary: &Path, name: &str) -> Result<Value> {
    let usual = ["vocab.txt", "vocab.json", "tokenizer.json", "sentencepiece.bpe.model"];
    let path = vocabulary.with_file_name(name);
    if !path.is_file() || !usual.iter().any(|usual| vocabulary.ends_with(usual)) {
        return Ok(Value::Null);
    }
    serde_json::from_str(&read(&path)?)
        .map_err(|cause| Error::input(&path, format!("not valid JSON ({cause})")))
}
