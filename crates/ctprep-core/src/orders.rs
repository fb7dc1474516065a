//! The worker's side of an [`Executor`](crate::Executor).

use crate::corpus::select;
use crate::error::{Error, InFile, Result};
use crate::job::{Order, Stage};
use crate::{VERSION, corpus, instances, labels, scan};

/// Runs the tasks of one order. The answer holds their outputs or their error.
pub fn fulfil(order: &str) -> String {
    serde_json::to_string(&outputs(order)).expect("plain data")
}

fn outputs(order: &str) -> Result<serde_json::Value> {
    let order: Order = serde_json::from_str(order).reading("an order")?;
    match (&*order.version, &*order.stage) {
        (VERSION, corpus::Cleaning::NAME) => order.fulfil::<corpus::Cleaning>(),
        (VERSION, scan::Deleting::NAME) => order.fulfil::<scan::Deleting>(),
        (VERSION, corpus::Judging::NAME) => order.fulfil::<corpus::Judging>(),
        (VERSION, corpus::Writing::NAME) => order.fulfil::<corpus::Writing>(),
        (VERSION, select::Scoring::NAME) => order.fulfil::<select::Scoring>(),
        (VERSION, select::Copying::NAME) => order.fulfil::<select::Copying>(),
        (VERSION, labels::Predicting::NAME) => order.fulfil::<labels::Predicting>(),
        (VERSION, labels::Tabulating::NAME) => order.fulfil::<labels::Tabulating>(),
        (VERSION, instances::Tokenizing::NAME) => order.fulfil::<instances::Tokenizing>(),
        (VERSION, instances::Sharding::NAME) => order.fulfil::<instances::Sharding>(),
        (version, _) => Err(Error::Option(format!(
            "a worker has ctprep {VERSION}; install {version} on every node"
        ))),
    }
}
