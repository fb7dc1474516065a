//! Every block of some inputs, on all threads, for work whose result does not depend on order.

use std::sync::Mutex;

use rayon::prelude::*;
use serde::Serialize;

use super::dates::DateError;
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
        // Without the first twelve days of each month, no period would be what it seems.
        let doubt = DateError::Ambiguous(String::new()).remark();
        if understood.iter().any(|kind| kind.notes.contains(doubt)) {
            let cause =
                "its dates may have the day or the month first; pass --date-order dmy or mdy";
            return Err(Error::input(block.file(), cause));
        }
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

/// Calls `visit` with each block of `input`. Threads that have nothing else to do take turns at
/// the reader. It must be called from one of the job's tasks.
pub(crate) fn for_each_block(
    input: &Input,
    reader: Reader,
    job: &Job,
    visit: impl Fn(&Block) -> Result<Account> + Sync,
) -> Result<Account> {
    let reader = reader.beside_exports(input.beside_exports).within(&job.budget);
    let (source, account) = (Mutex::new(Some(reader)), Mutex::new(Account::default()));
    let take = |block: &mut Block| {
        let mut source = source.lock().unwrap();
        // A reader that ends or fails is dropped, which returns its memory to the other tasks.
        let Some(mut reader) = source.take() else { return Ok(false) };
        let before = reader.consumed();
        let has_more = reader.next_block(block)?;
        job.advance(reader.consumed() - before)?;
        *source = has_more.then_some(reader);
        Ok(has_more)
    };
    let help = || {
        let mut block = Block::default();
        while take(&mut block)? {
            let found = visit(&block)?;
            account.lock().unwrap().add(found);
        }
        Ok(())
    };
    let helpers = (0..job.threads()).into_par_iter().with_max_len(1);
    helpers.try_for_each(|_| help().inspect_err(|_: &Error| *source.lock().unwrap() = None))?;
    Ok(account.into_inner().unwrap())
}
