//! Predictions in any format that the reader knows. It takes each for the text of a post.

use std::sync::OnceLock;

use arrow_array::builder::StringViewBuilder;
use foldhash::HashMap;

use super::{Coded, Ids, Match, Request, Rows};
use crate::error::{Error, Result};
use crate::period::day_of;
use crate::read::{self, Account, Purpose, Reader, Record, for_each_block};

/// A [`Coded`] while it grows.
#[derive(Default)]
struct Coder {
    coded: Coded,
    known: HashMap<String, u32>,
}

impl Coder {
    fn push(&mut self, value: &str) {
        let code = self.known.get(value).copied().unwrap_or_else(|| {
            self.known.insert(value.to_owned(), self.coded.names.len() as u32);
            self.coded.names.push(value.to_owned());
            self.coded.names.len() as u32 - 1
        });
        self.coded.codes.push(code);
    }
}

/// Gives the table's header and the account of its reading.
pub(super) fn scan(request: &Request) -> Result<(Vec<String>, Account)> {
    let Request { input, options, ids, job, visit } = *request;
    let text_column = Some(options.prediction().to_owned());
    let reading = read::Options { text_column, ..options.read.clone() };
    let purpose =
        Purpose::Labelling { keep_retweets: true, kept: options.group.iter().cloned().collect() };
    let reader = Reader::open(input.path.as_ref(), &reading, purpose)?.keeping_row_numbers(true);
    let header = OnceLock::new();
    let account = for_each_block(input, reader, job, |block| {
        header.get_or_init(|| block.header().to_vec());
        let (mut rows, mut predictions, mut groups) = <(Rows, Coder, Coder)>::default();
        let mut all = StringViewBuilder::new();
        let account = Account::of(block, |line, record| {
            let Record::Post(post) = record else { return };
            let id = (post.has_id || post.row_number.is_some()).then_some(post.id);
            // Such a row holds the place of a damaged post.
            if id.is_none() && post.text.is_empty() {
                return;
            }
            match ids {
                Ids::All => all.append_option(id),
                Ids::Among(wanted) => rows.matches.extend(wanted.get(post.id).map(|&id| Match {
                    row: rows.days.len(),
                    line,
                    id,
                })),
            }
            rows.days.push(day_of(post.time));
            rows.end = line;
            predictions.push(post.text.trim());
            if let Some(group) = post.kept.first() {
                groups.push(group.as_deref().unwrap_or("").trim());
            }
        })?;
        let groups = options.group.as_ref().map(|_| groups.coded);
        rows.ids = Some(all.finish());
        visit(Rows { predictions: predictions.coded, groups, ..rows }).map(|()| account)
    });
    match account {
        Err(Error::Input(cause)) => {
            Err(Error::Input(cause.replace("--text-column", "--prediction-column")))
        }
        account => Ok((header.into_inner().unwrap_or_default(), account?)),
    }
}
