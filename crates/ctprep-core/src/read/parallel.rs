//! The blocks of one input, on all threads. Inflating cannot be shared, but the rest can.

use std::sync::Mutex;

use rayon::prelude::*;
use serde::Serialize;

use super::{Block, Input, Malformed, Reader, Record, Understood};
use crate::error::{Error, Result};
use crate::job::Job;

/// The most malformed records that are named.
const MOST_NAMED: usize = 10;

/// What the user should hear about the reading.
#[derive(Debug, Default, Serialize)]
pub struct Account {
    understood: Vec<Understood>,
    /// The first of them.
    malformed: Vec<Malformed>,
    /// How many there are.
    unread: u64,
}

impl Account {
    /// Calls `visit` with each post and delete notice of `block`, and notes the rest.
    pub(crate) fn of(block: &Block, mut visit: impl FnMut(u64, Record)) -> Result<Self> {
        let mut account = Self::default();
        let understood = block.for_each(|line, record| {
            match record {
                Record::Malformed(malformed, _) => account.malformed.push(malformed),
                Record::Unknown => account.malformed.push(block.textless(line)),
                record => visit(line, record),
            }
            Ok(())
        })?;
        Ok(Self { understood, unread: account.malformed.len() as u64, ..account })
    }

    pub(crate) fn add(&mut self, other: Self) {
        Understood::gather(&mut self.understood, other.understood);
        self.malformed.extend(other.malformed);
        self.malformed.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        self.malformed.truncate(MOST_NAMED);
        self.unread += other.unread;
    }
}

/// Shares the blocks of `input` among the threads that have nothing else to do. Each makes a
/// visitor, takes turns at the reader, and calls its visitor with a block's number and the block.
/// It must be called from one of the job's tasks.
pub(crate) fn in_turns<V: FnMut(u64, &mut Block) -> Result<()>>(
    input: &Input,
    reader: Reader,
    job: &Job,
    visitor: impl Fn() -> V + Sync,
) -> Result<()> {
    let source = Mutex::new(Source { reader: Some(reader), blocks: 0, reported: 0 });
    let help = || {
        let (mut visit, mut block) = (visitor(), Block::default());
        loop {
            let Some(number) = source.lock().unwrap().take(&mut block, job)? else { return Ok(()) };
            visit(number, &mut block)?;
        }
    };
    let helpers = (0..job.threads()).into_par_iter().with_max_len(1);
    helpers
        .try_for_each(|_| help().inspect_err(|_: &Error| source.lock().unwrap().reader = None))?;
    job.advance(input.bytes.unwrap_or(0).saturating_sub(source.into_inner().unwrap().reported))
}

/// Calls `visit` with each block of `input`, in any order.
pub(crate) fn for_each_block(
    input: &Input,
    reader: Reader,
    job: &Job,
    visit: impl Fn(&mut Block) -> Result<Account> + Sync,
) -> Result<Account> {
    let reader = reader.beside_exports(input.beside_exports).within(&job.budget);
    let account = Mutex::new(Account::default());
    in_turns(input, reader, job, || {
        |_, block: &mut Block| visit(block).map(|found| account.lock().unwrap().add(found))
    })?;
    Ok(account.into_inner().unwrap())
}

struct Source {
    /// Dropped as soon as it ends or fails, which returns its memory to other tasks.
    reader: Option<Reader>,
    blocks: u64,
    /// Bytes that the job has heard of.
    reported: u64,
}

impl Source {
    /// Fills `block` and gives its number.
    fn take(&mut self, block: &mut Block, job: &Job) -> Result<Option<u64>> {
        let Some(mut reader) = self.reader.take() else { return Ok(None) };
        if !reader.next_block(block)? {
            return Ok(None);
        }
        let consumed = reader.consumed();
        job.advance(consumed - std::mem::replace(&mut self.reported, consumed))?;
        (self.reader, self.blocks) = (Some(reader), self.blocks + 1);
        Ok(Some(self.blocks - 1))
    }
}
