//! Duplicates among texts that the caller holds, as an Arrow array.

use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array};

use super::in_memory::find;
use super::{Banding, Words};
use crate::error::Result;
use crate::job::Job;
use crate::text::columns::Texts;
use crate::text::normalize::Normalizer;

/// For each raw text, the number of the earlier, kept one that it repeats, or null.
pub fn find_duplicates(texts: Texts, threshold: f64, job: &Job) -> Result<ArrayRef> {
    let reader = || {
        let (mut normalizer, mut words) = (Normalizer::default(), Words::default());
        move |post: usize, out: &mut Vec<u64>| {
            let Some(text) = texts[post].map(|text| normalizer.normalize(text)) else {
                return false;
            };
            words.of(text.text(), text.marks().iter().copied()).clone_into(out);
            true
        }
    };
    let found = find(texts.len(), reader, (Banding::new(threshold)?, 1 << 12), job)?;
    Ok(Arc::new(UInt32Array::from_iter(
        found.iter().map(|found| found.map(|found| found.original)),
    )))
}
