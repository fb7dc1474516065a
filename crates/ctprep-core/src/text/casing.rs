//! What a model's folder says about case and accents.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, InFile, Result};

/// The files that may say it, with where each says it. The first that says anything counts. The
/// manifest is that of a folder of instances.
const SOURCES: [(&str, [&str; 2]); 3] = [
    ("tokenizer_config.json", ["/do_lower_case", "/strip_accents"]),
    ("tokenizer.json", ["/normalizer/lowercase", "/normalizer/strip_accents"]),
    ("manifest.json", ["/vocabulary/lower_case", "/vocabulary/strip_accents"]),
];

/// Each is `None` where nothing is stated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Casing {
    pub lower_case: Option<bool>,
    pub strip_accents: Option<bool>,
}

impl Casing {
    /// What is stated for this vocabulary file. One with a name of its own belongs to no folder.
    pub(super) fn beside(vocabulary: &Path) -> Result<Self> {
        if !["vocab.txt", "tokenizer.json"].iter().any(|name| vocabulary.ends_with(name)) {
            return Ok(Self::default());
        }
        for (name, pointers) in SOURCES {
            let path = vocabulary.with_file_name(name);
            // Whether the hub's cache holds a `tokenizer.json` too is chance.
            if !path.is_file() || name == "tokenizer.json" && path != vocabulary {
                continue;
            }
            let text = std::fs::read_to_string(&path).reading(&path)?;
            let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|cause| Error::input(&path, format!("not valid JSON ({cause})")))?;
            let [lower_case, strip_accents] = pointers.map(|at| json.pointer(at)?.as_bool());
            if lower_case.or(strip_accents).is_some() {
                return Ok(Self { lower_case, strip_accents });
            }
        }
        Ok(Self::default())
    }
}
