//! The texts that posts are compared with, written as the corpus's are.

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::Options;
use crate::error::{Error, Result, require};
use crate::job::Job;
use crate::read::{self, Block, Input, Malformed, Purpose, Reader, Record, Understood};
use crate::scan::{LISTED, about_evaluation};
use crate::text::normalize::{self, Normalizer};

/// What a row takes besides its bytes, its words included.
const ROW_BYTES: usize = 400;

#[derive(Serialize)]
pub(super) struct Row {
    pub id: String,
    pub text: String,
}

#[derive(Default)]
pub(super) struct Table {
    pub rows: Vec<Row>,
    pub understood: Vec<Understood>,
    pub malformed: Vec<Malformed>,
    normalizer: Normalizer,
    bytes: usize,
}

impl Table {
    pub fn like(
        inputs: &[Input],
        given: &[String],
        Options { text_column, encoding, .. }: &Options,
        normalizer: normalize::Options,
        job: &Job,
    ) -> Result<Self> {
        let mut table = Self::new(given, normalizer, job)?;
        table.read(inputs, &reading(text_column, encoding), false, job)?;
        require(!table.rows.is_empty(), "--like has no text but mentions and links")?;
        Ok(table)
    }

    pub fn exclude(
        inputs: &[Input],
        given: &[String],
        Options { exclude_text_column, exclude_encoding, .. }: &Options,
        normalizer: normalize::Options,
        job: &Job,
    ) -> Result<Self> {
        let mut table = Self::new(given, normalizer, job)?;
        let read = table.read(inputs, &reading(exclude_text_column, exclude_encoding), true, job);
        read.map(|()| table).map_err(about_evaluation)
    }

    fn new(given: &[String], normalizer: normalize::Options, job: &Job) -> Result<Self> {
        let mut table = Self { normalizer: Normalizer::new(normalizer), ..Self::default() };
        for text in given {
            table.push(&format!("{:016x}", xxh3_64(text.as_bytes())), text, job)?;
        }
        Ok(table)
    }

    fn push(&mut self, id: &str, raw: &str, job: &Job) -> Result<()> {
        let text = self.normalizer.normalize(raw);
        if !text.is_blank() && !read::is_stand_in(raw) {
            self.bytes += ROW_BYTES + text.text().len();
            self.rows.push(Row { id: id.to_owned(), text: text.text().to_owned() });
        }
        let fits = self.bytes as u64 <= job.budget.size() / 8;
        require(fits, "the tables are too large for --memory; raise it, or give a sample of them")
    }

    /// With `salvage`, even a damaged row gives up its text.
    fn read(
        &mut self,
        inputs: &[Input],
        options: &read::Options,
        salvage: bool,
        job: &Job,
    ) -> Result<()> {
        let mut block = Block::default();
        for (number, input) in inputs.iter().enumerate() {
            let (before, mut first_fault) = (self.rows.len(), None);
            let mut is_passed_over = false;
            let mut reader = Reader::open(input.path.as_ref(), options, Purpose::Text)?;
            while reader.next_block(&mut block)? {
                job.check()?;
                let understood = block.for_each(|line, record| {
                    let (fault, text) = match record {
                        Record::Post(post) => return self.push(post.id, post.text, job),
                        Record::Malformed(fault, _) if salvage && fault.is_undecoded() => {
                            return Err(Error::Input(fault.to_string()));
                        }
                        Record::Malformed(fault, text) => (fault, text),
                        Record::Unknown => (block.textless(line), ""),
                        _ => return Ok(()),
                    };
                    first_fault.get_or_insert_with(|| fault.to_string());
                    self.malformed.extend((self.malformed.len() < LISTED).then_some(fault));
                    if salvage { self.push("", text, job) } else { Ok(()) }
                })?;
                is_passed_over |= understood.iter().any(|kind| kind.text.is_empty());
                Understood::gather(&mut self.understood, understood);
            }
            // The labels or the log beside a table have no text to give.
            let is_last_hope = number + 1 == inputs.len() && self.rows.is_empty();
            if self.rows.len() == before && (!is_passed_over || is_last_hope) {
                let cause = first_fault.unwrap_or(format!("{}: it holds no text", input.path));
                return Err(Error::Input(cause));
            }
        }
        Ok(())
    }
}

fn reading(text_column: &Option<String>, encoding: &Option<String>) -> read::Options {
    let (text_column, encoding) = (text_column.clone(), encoding.clone());
    read::Options { text_column, encoding, ..read::Options::default() }
}
