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
use crate::text::vocabulary::{Encoder, Lists, Vocabulary};
use convolution::Convolution;
use dense::Dense;
use kernel::Row;

/// How many texts of a column are labelled together.
const BATCH: usize = 32;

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
    normalized: String,
    encoder: Encoder,
    ids: Lists,
    features: Vec<f32>,
    hidden: Vec<f32>,
    out: Vec<f32>,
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

    /// The probabilities of each raw text in turn. A null gives NaNs.
    fn table(&self, texts: Texts) -> Vec<f32> {
        let (mut predictor, labels) = (self.predictor(), self.classes.labels.len());
        let mut all = Vec::with_capacity(texts.len() * labels);
        for batch in texts.chunks(BATCH) {
            all.extend(predictor.probabilities(batch.iter().map(|text| text.unwrap_or_default())));
        }
        let nulls = all.chunks_mut(labels).zip(texts).filter(|(_, text)| text.is_none());
        nulls.for_each(|(row, _)| row.fill(f32::NAN));
        all
    }

    /// For each raw text, a list with the probability of each label. A null gives a null, over NaNs.
    pub fn probabilities(&self, texts: Texts) -> ArrayRef {
        let (all, labels) = (self.table(texts), self.classes.labels.len());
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
        let mut lists = LargeListBuilder::new(LargeStringBuilder::new());
        for (text, own) in texts.iter().zip(self.table(texts).chunks(self.classes.labels.len())) {
            if text.is_some() {
                let chosen =
                    self.classes.decide(own).map(|label| Some(&self.classes.labels[label]));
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
    /// For each raw text in turn, the probability of each label.
    ///
    /// Several texts are faster than one, since each step is done for all before the next.
    pub fn probabilities<'t>(&mut self, raw: impl IntoIterator<Item = &'t str>) -> &[f32] {
        let Student { vocabulary, convolution, classes, max_tokens, .. } = self.student;
        let Buffers { normalizer, normalized, encoder, ids, features, hidden, out } = &mut self.own;
        normalized.clear();
        let place = |text| {
            let start = normalized.len();
            normalized.push_str(normalizer.normalize(text).text());
            start..normalized.len()
        };
        let places: Vec<_> = raw.into_iter().map(place).collect();
        let texts: Vec<&str> = places.into_iter().map(|place| &normalized[place]).collect();
        ids.clear();
        encoder.encode_all(vocabulary, &texts, ids);
        features.clear();
        for ids in (0..texts.len()).map(|number| ids.get(number)) {
            convolution.apply(&ids[..ids.len().min(*max_tokens)], &mut self.rows, features);
        }
        self.student.hidden.apply(features, hidden);
        hidden.iter_mut().for_each(|unit| *unit = unit.max(0.0));
        self.student.output.apply(hidden, out);
        out.chunks_mut(classes.labels.len()).for_each(|own| classes.soften(own));
        out
    }
}

impl Drop for Predictor<'_> {
    fn drop(&mut self) {
        self.student.idle.lock().unwrap().push(std::mem::take(&mut self.own));
    }
}
