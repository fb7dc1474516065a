//! The per-post and per-token work of ctprep.
//!
//! [`corpus::build`] turns raw archives into a *corpus*. [`read`] finds the *posts* in a file,
//! [`filter`] drops those off topic, [`text::normalize`] rewrites their text, [`dedup`] removes those
//! that repeat an earlier one, and [`text::sentences`] splits the rest.
//!
//! [`instances::make`] turns a corpus into *instances*, which are masked sentence pairs.
//! [`text::vocabulary`] tokenises each post once, and [`shards`] encodes the result.
//!
//! [`labels::label`] gives every post of an archive the answer of a [`student`]. It shares the `scan`
//! of its inputs with the corpus.
//!
//! [`packing`] lays instances out in full rows for the trainer.
//!
//! Each command is a series of *tasks*. A task reads files and writes one, which appears by rename when
//! it is whole ([`output`]). A [`Job`] lends the tasks its threads and hears of their progress.
//!
//! [`sample`] draws posts for a person to label, and [`predictions`] counts a model's answers in
//! each [`period`].
//!
//! [`verify`] checks what they wrote, and [`text::columns`] offers the text stages on Arrow arrays.

pub mod corpus;
pub mod dedup;
mod error;
mod file;
pub mod filter;
pub mod instances;
mod job;
pub mod labels;
mod orders;
pub mod output;
pub mod packing;
pub mod period;
pub mod predictions;
mod prefetch;
mod random;
pub mod read;
pub mod sample;
mod scan;
pub mod shards;
pub mod student;
pub mod text;
pub mod verify;

pub use error::{Error, Result};
pub use job::{Executor, Job, Progress, Resources};
pub use orders::fulfil;

/// The release of ctprep.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Property tests that try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
