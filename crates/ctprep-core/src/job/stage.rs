//! Sets of tasks that can run here or on other machines that share the disk.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Job, Resources};
use crate::error::{Error, InFile, Result};
use crate::file::PendingFile;

/// Each order reads the whole plan of its stage, so their number is bounded.
const MOST_ORDERS: usize = 1000;

/// Numbered tasks, and all that they need to know. A task's files depend on nothing else, so it
/// may run any number of times.
pub(crate) trait Stage: Serialize + DeserializeOwned {
    /// The name under which [`crate::fulfil`] knows it.
    const NAME: &str;
    type Output: Serialize + DeserializeOwned;

    fn run(&self, tasks: Range<usize>, job: &Job) -> Result<Vec<Self::Output>>;
}

/// A scheduler, such as Ray.
pub trait Executor: Send + Sync {
    /// Has [`crate::fulfil`] called on each order, and passes each answer to `receive` with its
    /// order's number. It calls `receive` with nothing while it waits, and stops if that fails.
    fn execute(
        &self,
        orders: Vec<String>,
        receive: &mut dyn FnMut(Option<(usize, String)>) -> Result<()>,
    ) -> Result<()>;
}

/// Some tasks of a stage, for another process.
#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub stage: String,
    pub version: String,
    plan: PathBuf,
    tasks: Range<usize>,
    resources: Resources,
}

impl Order {
    /// The outputs of the tasks.
    pub fn fulfil<S: Stage>(self) -> Result<serde_json::Value> {
        let plan = fs::read(&self.plan).map_err(|cause| {
            Error::output(&self.plan, format!("{cause}. Every node must see the same files"))
        })?;
        let stage: S = serde_json::from_slice(&plan).reading(&self.plan)?;
        let outputs = stage.run(self.tasks, &Job::new(self.resources, None)?)?;
        Ok(serde_json::to_value(outputs).expect("plain data"))
    }
}

impl Job {
    /// Runs the first `count` tasks of `stage`. `temp` is a folder that every machine can read.
    pub(crate) fn dispatch<S: Stage>(
        &self,
        stage: &S,
        count: usize,
        temp: &Path,
    ) -> Result<Vec<S::Output>> {
        let Some(executor) = &self.executor else { return stage.run(0..count, self) };
        let json = serde_json::to_vec(stage).writing(temp)?;
        // Named by content, since a network file system may remember an older file of one name.
        let name = format!("plans/{:016x}.json", xxhash_rust::xxh3::xxh3_64(&json));
        PendingFile::put(temp, &name, &json, 0)?;
        let orders = count.min(MOST_ORDERS);
        let order = |number: usize| {
            let order = Order {
                stage: S::NAME.into(),
                version: crate::VERSION.into(),
                plan: temp.join(&name),
                tasks: count * number / orders..count * (number + 1) / orders,
                resources: Resources { threads: Some(1), ..self.resources.clone() },
            };
            serde_json::to_string(&order).writing(temp)
        };
        self.begin(self.progress().stage, "tasks", orders as u64);
        let mut outputs: Vec<Vec<S::Output>> = (0..orders).map(|_| Vec::new()).collect();
        executor.execute((0..orders).map(order).collect::<Result<_>>()?, &mut |answer| {
            let Some((number, answer)) = answer else { return self.check() };
            outputs[number] = serde_json::from_str::<Result<_>>(&answer).reading("a task")??;
            self.advance(1)
        })?;
        Ok(outputs.into_iter().flatten().collect())
    }
}
