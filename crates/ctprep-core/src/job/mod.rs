//! Runs tasks within a machine's means, and lets another thread watch or stop them.
//!
//! A [`Job`] has the threads. Each may use a little memory freely; a task that needs more leases
//! it from the `budget`, and what no lease can hold goes to an [`Arena`] on disk. A `stage` is a
//! set of tasks that another machine could run as well.

mod arena;
mod budget;
mod stage;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use arena::{Arena, Array};
pub(crate) use budget::{Budget, Lease};
pub use stage::Executor;
pub(crate) use stage::{Order, Stage};

use crate::error::{Error, Result, require};

/// What a run may use. None of it changes the result.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    /// The most threads; by default one per core.
    pub threads: Option<usize>,
    /// The most memory, such as `4GiB`.
    pub memory: String,
    /// Where intermediate files go; by default inside the output folder.
    pub temp_dir: Option<PathBuf>,
}

impl Default for Resources {
    fn default() -> Self {
        Self { threads: None, memory: "4GiB".into(), temp_dir: None }
    }
}

/// How far the current stage has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The stage, as a word for the user.
    pub stage: &'static str,
    /// What `done` and `total` count.
    pub unit: &'static str,
    /// Units finished.
    pub done: u64,
    /// Units in all, or 0 when that is unknown.
    pub total: u64,
}

/// The threads, memory, progress and stop signal of one run.
pub struct Job {
    pool: rayon::ThreadPool,
    pub(crate) resources: Resources,
    pub(crate) budget: Arc<Budget>,
    executor: Option<Box<dyn Executor>>,
    stage: Mutex<Progress>,
    notes: Mutex<Vec<String>>,
    done: AtomicU64,
    cancelled: AtomicBool,
}

impl Job {
    /// A job that runs its stages here, or on `executor`.
    pub fn new(resources: Resources, executor: Option<Box<dyn Executor>>) -> Result<Self> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = resources.threads.unwrap_or_else(cores);
        require((1..=4096).contains(&threads), "--threads must be 1 to 4096")?;
        let (budget, threads) = Budget::divide(&resources.memory, threads)?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        Ok(Self {
            pool: pool.map_err(|cause| Error::Option(format!("{cause}; lower --threads")))?,
            resources,
            budget: budget.into(),
            executor,
            stage: Mutex::default(),
            notes: Mutex::default(),
            done: 0.into(),
            cancelled: false.into(),
        })
    }

    /// Where the run is now.
    pub fn progress(&self) -> Progress {
        Progress { done: self.done.load(Relaxed), ..*self.stage.lock().unwrap() }
    }

    /// What the user should hear, since the last call.
    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.notes.lock().unwrap())
    }

    /// Makes the run end soon with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub(crate) fn has_executor(&self) -> bool {
        self.executor.is_some()
    }

    pub(crate) fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Into how many tasks to cut work that needs this much memory, so that all threads can run.
    pub(crate) fn slices(&self, bytes: u64) -> usize {
        bytes.div_ceil(self.budget.size() / self.threads() as u64) as usize
    }

    pub(crate) fn note(&self, note: String) {
        self.notes.lock().unwrap().push(note);
    }

    pub(crate) fn begin(&self, stage: &'static str, unit: &'static str, total: u64) {
        self.done.store(0, Relaxed);
        *self.stage.lock().unwrap() = Progress { stage, unit, done: 0, total };
    }

    /// Counts finished work. This is also where a task learns that it must stop.
    pub(crate) fn advance(&self, units: u64) -> Result<()> {
        self.done.fetch_add(units, Relaxed);
        self.check()
    }

    /// Fails if the job was told to stop.
    pub(crate) fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Runs `task` on this machine for each of `numbers`, and returns the results in order.
    pub fn run<T: Send>(
        &self,
        numbers: Range<usize>,
        task: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let checked = |number| self.check().and_then(|()| task(number));
        self.pool.install(|| numbers.into_par_iter().with_max_len(1).map(checked).collect())
    }
}
