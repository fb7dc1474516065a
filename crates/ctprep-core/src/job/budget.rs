//! The memory that tasks share.

use std::sync::{Arc, Condvar, Mutex};

use crate::error::{Error, Result};

/// For the interpreter, the libraries, and the lists of inputs and tasks.
const BASE: u64 = 96 << 20;
/// What a thread uses without a lease: a part of the corpus, or a window of instances.
const PER_THREAD: u64 = 40 << 20;
const LEAST: u64 = 256 << 20;

#[derive(Debug)]
pub(crate) struct Budget {
    size: u64,
    free: Mutex<u64>,
    returned: Condvar,
}

/// Memory that its holder may use until it drops this.
#[derive(Debug)]
pub(crate) struct Lease {
    budget: Arc<Budget>,
    bytes: u64,
}

impl Budget {
    /// What is left of `memory` to lease, and how many of `threads` it can carry.
    pub fn divide(memory: &str, threads: usize) -> Result<(Self, usize)> {
        let total = parse_size::parse_size(memory).ok().filter(|&total| total >= LEAST);
        let total = total.ok_or_else(|| {
            Error::Option("--memory must be a size of at least 256MiB, such as 4GiB".into())
        })?;
        let threads = (threads as u64).min(total / 3 / PER_THREAD);
        let size = total - BASE - threads * PER_THREAD;
        Ok((Self { size, free: size.into(), returned: Condvar::new() }, threads as usize))
    }

    /// A budget to use in place of this one while `bytes` are held for good, if it has that many.
    pub fn less(&self, bytes: u64) -> Option<Self> {
        let size = self.size.checked_sub(bytes)?;
        Some(Self { size, free: size.into(), returned: Condvar::new() })
    }

    /// The largest lease.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Waits for `bytes`, or for everything if that is less. The caller must hold no other lease.
    pub fn lease(self: &Arc<Self>, bytes: u64) -> Lease {
        let bytes = bytes.min(self.size);
        *self.returned.wait_while(self.free.lock().unwrap(), |free| *free < bytes).unwrap() -=
            bytes;
        Lease { budget: self.clone(), bytes }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *self.budget.free.lock().unwrap() += self.bytes;
        self.budget.returned.notify_all();
    }
}
