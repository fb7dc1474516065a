//! The task that reads one input, and spills the student's probabilities for each post.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::gate::{Buffers, Gate};
use super::{Options, StudentNote};
use crate::error::{Error, Result};
use crate::filter::Reason;
use crate::job::{Job, Stage};
use crate::output::encode;
use crate::read::Post;
use crate::scan::{Admission, Outcome, Scan, Tally};
use crate::student::{Predictor, Student};

/// A larger cache adds few hits, since retweets follow their original closely.
const MOST_CACHE_BYTES: u64 = 128 << 20;
/// The input for each byte of cache. A small job would spend its time on touching fresh pages.
const INPUT_PER_CACHE_BYTE: u64 = 16;

/// The stage with one task for each input.
#[derive(Serialize, Deserialize)]
pub(crate) struct Predicting {
    pub(super) scan: Scan,
    pub(super) options: Options,
    pub(super) note: StudentNote,
    /// Another machine loads its own.
    #[serde(skip)]
    pub(super) student: Option<Arc<Student>>,
}

impl Stage for Predicting {
    const NAME: &str = "predict";
    type Output = Outcome;

    fn run(&self, tasks: Range<usize>, job: &Job) -> Result<Vec<Outcome>> {
        let path = &self.note.path;
        let student =
            self.student.clone().map_or_else(|| Student::load(path.as_ref()).map(Arc::new), Ok)?;
        if student.fingerprint() != self.note.fingerprint {
            return Err(Error::input(path, "the student changed during the run; run it again"));
        }
        let sizes = self.scan.inputs[tasks.clone()].iter().map(|(input, _)| input.bytes);
        let useful = sizes.sum::<Option<u64>>().map_or(u64::MAX, |all| all / INPUT_PER_CACHE_BYTE);
        let cache_bytes = useful.min(MOST_CACHE_BYTES).min(job.budget.size() / 8);
        let budget = job.budget.less(student.bytes() + cache_bytes).ok_or_else(|| {
            Error::Option(format!(
                "the student needs {} MiB; raise --memory",
                student.bytes() >> 20
            ))
        })?;
        let (gate, labels) = (Gate::new(&self.options)?, student.classes().labels.len());
        let cache = Cache::new(cache_bytes, labels);
        let worker = |_| Worker {
            gate: &gate,
            cache: &cache,
            predictor: student.predictor(),
            buffers: Buffers::default(),
            probabilities: vec![0.0; labels],
            cells: Vec::new(),
        };
        let budget = Arc::new(budget);
        self.scan.run(tasks, job, |input, _| Ok(self.options.open(input)?.within(&budget)), worker)
    }
}

struct Worker<'a> {
    gate: &'a Gate,
    cache: &'a Cache,
    predictor: Predictor<'a>,
    buffers: Buffers,
    probabilities: Vec<f32>,
    cells: Vec<u8>,
}

impl Admission for Worker<'_> {
    /// The probabilities, and the kept cells.
    fn admit(&mut self, post: &Post, tally: &mut Tally) -> std::result::Result<[&[u8]; 2], Reason> {
        self.gate.reject(post, &mut self.buffers, tally).map_or(Ok(()), Err)?;
        let Self { cache, predictor, probabilities, cells, .. } = self;
        cache.get(post.text, probabilities, |out| {
            out.copy_from_slice(predictor.probabilities([post.text]));
        });
        let is_cut = post.is_retweet && post.text.starts_with("RT @") && post.text.ends_with('…');
        tally.cut_retweets += u64::from(is_cut);
        cells.clear();
        post.kept.iter().for_each(|cell| encode(&cell.as_deref(), cells));
        Ok([bytemuck::cast_slice(probabilities), cells])
    }
}
