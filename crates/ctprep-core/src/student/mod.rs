//! A *student*: a small classifier that runs here, at nearly the speed of reading.
//!
//! `stored` reads its folder. `convolution` folds its embeddings and filters into one table of
//! integers, so that the `kernel` only looks rows up and adds them. `dense` has the layers after
//! that. Every sum has one order and no fused multiplication, so all machines give the same bytes.

mod classes;
mod convolution;
mod dense;
mod kernel;
mod stored;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use arrow_array::builder::{LargeListBuilder, LargeStringBuilder};
use arrow_array::{ArrayRef, FixedSizeListArray, Float32Array};
use arrow_schema::{DataType, Field};

pub use classes::Classes;

use crate::text::columns::Texts;
use crate::text::normalize::{self, Normalizer};
use crate::text::vocabulary::{Encoder, Vocabulary};
use convolution::Convolution;
use dense::Dense;
use kernel::Row;

/// A student, ready to label raw texts.
pub struct Student {
    path: PathBuf,
    fingerprint: String,
    classes: Classes,
    vocabulary: Vocabulary,
    /// The most tokens that it reads of a post.
    max_tokens: usize,
    convolution: Convolution,
    hidden: Dense,
    output: Dense,
    /// Those not in use. Each keeps its cache of words.
    idle: Mutex<Vec<Buffers>>,
}

#[derive(Default)]
struct Buffers {
    normalizer: Normalizer,
    encoder: Encoder,
    ids: Vec<u32>,
    features: Vec<f32>,
    hidden: Vec<f32>,
}

impl Student {
    /// Its folder, as it was named.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A hash of all that decides its answers.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Its labels, and how they are chosen.
    pub fn classes(&self) -> &Classes {
        &self.classes
    }

    /// The text rules that it was trained with.
    pub fn normalizer(&self) -> normalize::Options {
        self.vocabulary.normalizer()
    }

    /// About how much memory it takes.
    pub(crate) fn bytes(&self) -> u64 {
        const PER_TOKEN: usize = 400;
        (self.convolution.bytes() + PER_TOKEN * self.vocabulary.tokens().len()) as u64
    }

    /// One thread's means of using it.
    pub fn predictor(&self) -> Predictor<'_> {
        let fresh =
            || Buffers { normalizer: Normalizer::new(self.normalizer()), ..Buffers::default() };
        Predictor {
            student: self,
            rows: Vec::new(),
            own: self.idle.lock().unwrap().pop().unwrap_or_else(fresh),
        }
    }

    /// For each raw text, a list with the probability of each label. A null gives a null, over NaNs.
    pub fn probabilities(&self, texts: Texts) -> ArrayRef {
        let (mut predictor, labels) = (self.predictor(), self.classes.labels.len());
        let mut all = vec![f32::NAN; texts.len() * labels];
        for (text, out) in texts.iter().zip(all.chunks_mut(labels)) {
            text.iter().for_each(|text| predictor.probabilities(text, out));
        }
        let item = Field::new_list_field(DataType::Float32, true).into();
        let nulls = texts.contains(&None).then(|| texts.iter().map(Option::is_some).collect());
        Arc::new(FixedSizeListArray::new(
            item,
            labels as i32,
            Arc::new(Float32Array::from(all)),
            nulls,
        ))
    }

    /// For each raw text its label or, if the student is multi-label, a list of them.
    pub fn predict(&self, texts: Texts) -> ArrayRef {
        let (mut predictor, mut own) = (self.predictor(), vec![0.0; self.classes.labels.len()]);
        let mut lists = LargeListBuilder::new(LargeStringBuilder::new());
        for text in texts {
            if let Some(text) = text {
                predictor.probabilities(text, &mut own);
                let chosen =
                    self.classes.decide(&own).map(|label| Some(&self.classes.labels[label]));
                lists.values().extend(chosen);
            } else if self.classes.thresholds.is_none() {
                lists.values().append_null();
            }
            lists.append(text.is_some());
        }
        let lists = lists.finish();
        if self.classes.thresholds.is_some() { Arc::new(lists) } else { lists.values().clone() }
    }
}

/// A student with one thread's buffers.
pub struct Predictor<'a> {
    student: &'a Student,
    rows: Vec<Row<'a>>,
    own: Buffers,
}

impl Predictor<'_> {
    /// Fills `out`, which has a place for each label.
    pub fn probabilities(&mut self, raw: &str, out: &mut [f32]) {
        let Student { vocabulary, convolution, .. } = self.student;
        let Buffers { normalizer, encoder, ids, features, hidden } = &mut self.own;
        ids.clear();
        encoder.encode(vocabulary, normalizer.normalize(raw).text(), ids);
        ids.truncate(self.student.max_tokens);
        convolution.apply(ids, &mut self.rows, features);
        hidden.resize(self.student.hidden.outputs(), 0.0);
        self.student.hidden.apply(features, hidden);
        hidden.iter_mut().for_each(|unit| *unit = unit.max(0.0));
        self.student.output.apply(hidden, out);
        self.student.classes.soften(out);
    }
}

impl Drop for Predictor<'_> {
    fn drop(&mut self) {
        self.student.idle.lock().unwrap().push(std::mem::take(&mut self.own));
    }
}
