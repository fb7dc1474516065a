//! Finds the key of the labels in flat JSON records, by the rule for a table's columns.

use serde_json::{Map, Value};

use super::described::PATTERNS;
use crate::read::Block;
use crate::read::block::Item;
use crate::read::columns::{Profile, label};
use crate::read::fields::{Field, Wanted};

/// The most records and keys that are looked at.
const SAMPLE: usize = 500;

/// The key of the labels in the records of `block`. `None` if those are not flat, or have none.
pub(in crate::read) fn label_key(block: &Block, wanted: &Wanted) -> Result<Option<String>, String> {
    let records = block.items.iter().take(SAMPLE).filter_map(|(_, item)| match item {
        Item::Json(range) => serde_json::from_slice(&block.bytes[range.clone()]).ok(),
        _ => None,
    });
    let records: Vec<Map<String, Value>> = records.collect();
    // A labelling tool's own shape says where its labels are.
    let has_place = |key: &String| {
        let pattern = PATTERNS.suggested_by(key.as_bytes());
        pattern.is_some_and(|(_, pattern)| pattern.shape.places_of(Field::Label).next().is_some())
    };
    if records.first().is_some_and(|record| record.keys().any(has_place)) {
        return Ok(None);
    }
    let mut names: Vec<String> = Vec::new();
    for (key, value) in records.iter().flatten() {
        let is_flat = !value.is_object() || value.get("choices").is_some();
        if names.len() < SAMPLE && is_flat && !names.contains(key) {
            names.push(key.clone());
        }
    }
    let cell = |value: Option<&Value>| match value {
        Some(Value::String(text)) => text.clone(),
        Some(plain @ (Value::Number(_) | Value::Bool(_))) => plain.to_string(),
        _ => String::new(),
    };
    let row = |record: &Map<_, _>| names.iter().map(|name| cell(record.get(name))).collect();
    let rows: Vec<Vec<String>> = records.iter().map(row).collect();
    let Some(mut taken) = wanted.columns(&names).ok().filter(|c| c[Field::Text as usize].is_some())
    else {
        return Ok(None);
    };
    taken[Field::Label as usize] = None;
    let found = label(&names, &Profile::all(&rows, names.len()), &taken, wanted)?;
    Ok(found.map(|column| names[column].clone()))
}
