//! The task that reads one input into a spill.
//!
//! Threads that run out of inputs join a scan, and hand in their blocks to be spilled in order.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use super::spill::{Candidate, SpillWriter, id_key};
use super::tally::Tally;
use super::{Admission, Role, Scan};
use crate::error::{Error, Result};
use crate::filter::Reason;
use crate::job::Job;
use crate::output::encode;
use crate::read::{Block, Malformed, Post, Reader, Record, Understood, in_turns, is_row_number};

impl Scan {
    pub(super) fn read<A: Admission>(
        &self,
        number: usize,
        reader: Reader,
        admission: impl Fn() -> A + Sync,
        spill: &Path,
        job: &Job,
    ) -> Result<()> {
        let (ref input, role) = self.inputs[number];
        let reader = reader.keeping_row_numbers(self.keep_row_numbers);
        let spill = SpillWriter::create(spill)?;
        let sink = Mutex::new(Sink {
            spill,
            waiting: BTreeMap::new(),
            next: 0,
            known: false,
            unknown: None,
            strict: self.strict,
            has_row_numbers: false,
        });
        in_turns(input, reader, job, || {
            let (mut worker, sink) =
                (Worker { admission: admission(), role, numbering: None }, &sink);
            move |number, block: &mut Block| {
                let harvest = worker.harvest(block);
                sink.lock().unwrap().accept(number, harvest)
            }
        })?;

        let mut sink = sink.into_inner().unwrap();
        if let (false, Some(first)) = (sink.known, sink.unknown) {
            return Err(Error::Input(first.to_string()));
        }
        let Tally { understood, dropped, read, .. } = &mut sink.spill.summary.tally;
        if role == Role::Posts
            && understood.is_empty()
            && *read > 0
            && dropped[Reason::NotAPost] == *read
        {
            understood.push(Understood::new("notices, profiles or other records", &input.path));
        }
        sink.spill.summary.row_numbers = sink.has_row_numbers.then_some(self.keep_row_numbers);
        sink.spill.commit()
    }
}

/// What one block gave.
#[derive(Default)]
struct Harvest {
    candidates: Vec<u8>,
    ends: Vec<usize>,
    deletes: Vec<u64>,
    tally: Tally,
    /// Whether any record was of a kind that we know.
    known: bool,
    unknown: Option<Malformed>,
    has_row_numbers: bool,
}

struct Worker<A> {
    admission: A,
    role: Role,
    /// See [`Block::numbering`].
    numbering: Option<u64>,
}

impl<A: Admission> Worker<A> {
    fn harvest(&mut self, block: &Block) -> Result<Harvest> {
        let mut out = Harvest::default();
        self.numbering = block.numbering();
        out.tally.understood = block.for_each(|line, record| {
            out.tally.read += 1;
            out.known |= !matches!(record, Record::Unknown | Record::Malformed(..));
            let dropped = match record {
                Record::Post(post) => self.admit(post, &mut out).err(),
                Record::Retweet => Some(Reason::Retweet),
                Record::Notice => Some(Reason::NotAPost),
                Record::Delete(id) => {
                    out.deletes.push(id_key(id));
                    out.deletes.extend(self.key_in_file(id));
                    Some(Reason::NotAPost)
                }
                Record::Unknown => {
                    if self.role == Role::Evaluation {
                        out.tally.list([block.textless(line)]);
                    }
                    out.unknown.get_or_insert_with(|| block.textless(line));
                    Some(Reason::NotAPost)
                }
                // A text with a wrong letter no longer resembles its copy in the corpus.
                Record::Malformed(malformed, _)
                    if self.role == Role::Evaluation && malformed.is_undecoded() =>
                {
                    return Err(Error::Input(malformed.to_string()));
                }
                Record::Malformed(malformed, text) => {
                    if self.role == Role::Evaluation {
                        let _ = self.admit(Post { text, ..Post::default() }, &mut out);
                    }
                    out.tally.list([malformed]);
                    Some(Reason::Malformed)
                }
            };
            dropped.into_iter().for_each(|reason| out.tally.dropped[reason] += 1);
            Ok(())
        })?;
        Ok(out)
    }

    /// A notice deletes a row number only in its own file, so that has a key of its own.
    fn key_in_file(&self, number: &str) -> Option<u64> {
        Some(self.numbering.filter(|_| is_row_number(number))? ^ id_key(number))
    }

    fn admit(&mut self, post: Post, out: &mut Harvest) -> std::result::Result<(), Reason> {
        let number = post.row_number.and_then(|number| self.key_in_file(number));
        out.has_row_numbers |= post.row_number.is_some();
        let [content, details] = self.admission.admit(&post, &mut out.tally)?;
        let candidate = Candidate {
            id: post.id,
            has_id: post.has_id,
            original: post.original.map(id_key).or(number),
            time: post.time,
            content,
            details,
        };
        encode(&candidate, &mut out.candidates);
        out.ends.push(out.candidates.len());
        Ok(())
    }
}

struct Sink {
    spill: SpillWriter,
    /// Blocks that were finished before an earlier one. A failure waits too, so that the user
    /// hears of the first in the file.
    waiting: BTreeMap<u64, Result<Harvest>>,
    next: u64,
    known: bool,
    unknown: Option<Malformed>,
    strict: bool,
    has_row_numbers: bool,
}

impl Sink {
    fn accept(&mut self, number: u64, harvest: Result<Harvest>) -> Result<()> {
        self.waiting.insert(number, harvest);
        while let Some(harvest) = self.waiting.remove(&self.next) {
            let harvest = harvest?;
            if let (true, Some(first)) = (self.strict, harvest.tally.malformed.first()) {
                return Err(Error::Input(format!("{first}. Without --strict it would be skipped")));
            }
            let mut start = 0;
            for end in harvest.ends {
                self.spill.push(&harvest.candidates[std::mem::replace(&mut start, end)..end])?;
            }
            harvest.deletes.into_iter().try_for_each(|key| self.spill.push_delete(key))?;
            self.spill.summary.tally.add(harvest.tally);
            self.known |= harvest.known;
            self.has_row_numbers |= harvest.has_row_numbers;
            self.unknown = self.unknown.take().or(harvest.unknown);
            self.next += 1;
        }
        Ok(())
    }
}
