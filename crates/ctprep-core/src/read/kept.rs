//! Columns of the input that the user wants beside the results.

use std::borrow::Cow;

use super::fields::describe;
use super::{Block, Input, Options, Post, Purpose, Reader, Record};
use crate::error::{Error, Result};

/// A post's cell in each kept column. `None` where its table or object has no such column.
pub type KeptCells<'a> = [Option<Cow<'a, str>>];

/// The heading of a kept column in a table of predictions, whose own columns it must not hide.
pub fn kept_heading(name: &str) -> String {
    // DuckDB and spreadsheets do not tell names by their case.
    let lower = name.to_lowercase();
    let is_taken = ["id", "prediction", "created_at", "source"].contains(&&*lower);
    if is_taken || lower.starts_with("prob_") { format!("input_{name}") } else { name.to_owned() }
}

/// Looks out for kept columns that no post has.
pub struct KeptSearch {
    /// Those not yet met, with their places among all.
    missing: Vec<(usize, String)>,
    /// What the first post had instead.
    advice: Option<String>,
}

impl KeptSearch {
    /// Reads `inputs` until each of `names` has been met, which is mostly in the first block. So a
    /// misspelt name fails before any long work. A pipe cannot be read twice, so with one among
    /// the inputs the search may be left open: see [`Self::meet`] and [`Self::conclude`].
    pub fn start(names: &[String], inputs: &[Input], options: &Options) -> Result<Self> {
        let mut headings: Vec<String> = names.iter().map(|name| kept_heading(name)).collect();
        headings.sort_unstable();
        if let Some([twice, _]) = headings.array_windows().find(|[a, b]| a == b) {
            return Err(Error::Option(format!("--keep-column gives the column {twice} twice")));
        }
        let mut search =
            Self { missing: names.iter().cloned().enumerate().collect(), advice: None };
        let mut is_complete = true;
        for input in inputs {
            // A bad file is left for the real reading to report or to skip.
            is_complete &= input.bytes.is_some() && search.scan(input, names, options).is_ok();
        }
        if is_complete {
            search.conclude()?;
        }
        Ok(search)
    }

    fn scan(&mut self, input: &Input, names: &[String], options: &Options) -> Result<()> {
        if self.missing.is_empty() {
            return Ok(());
        }
        let purpose = Purpose::Listing { kept: names.to_vec() };
        let reader = Reader::open(input.path.as_ref(), options, purpose)?;
        let (mut reader, mut block) =
            (reader.beside_exports(input.beside_exports), Block::default());
        while !self.missing.is_empty() && reader.next_block(&mut block)? {
            block.for_each(|_, record| {
                if let Record::Post(post) = record {
                    self.meet(&post, &block);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Notes the kept columns that a post of `block` has.
    pub fn meet(&mut self, post: &Post, block: &Block) {
        self.missing.retain(|&(place, _)| post.kept[place].is_none());
        if !self.missing.is_empty() && self.advice.is_none() {
            self.advice = Some(match &block.columns {
                Some(columns) if columns.header.is_empty() => {
                    format!("In {}: It has no columns", block.file())
                }
                Some(columns) => format!("In {}: {}", block.file(), describe(&columns.header)),
                None => {
                    "In JSON, give the keys from the post down, as in user.followers_count".into()
                }
            });
        }
    }

    /// Fails if there were posts, and none of them had one of the columns.
    pub fn conclude(&self) -> Result<()> {
        let (Some((_, name)), Some(advice)) = (self.missing.first(), &self.advice) else {
            return Ok(());
        };
        Err(Error::Option(format!("--keep-column {name}: no input has such a column. {advice}")))
    }
}
