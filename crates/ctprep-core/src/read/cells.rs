//! Whole columns of a small table, such as a sample that comes back from a spreadsheet.

use std::path::Path;

use serde::Serialize;

use super::{Block, Malformed, Options, Purpose, Reader, Record};
use crate::error::Result;

/// Some columns of a table, as they are written.
#[derive(Debug, Default, Serialize)]
pub struct Cells {
    /// The names of all its columns. JSON has none.
    header: Vec<String>,
    /// The line of each row, and its cells. `None` where there is no such column.
    rows: Vec<(u64, Vec<Option<String>>)>,
    malformed: Vec<Malformed>,
}

/// Reads the columns with these names or numbers. The header is the row that has the name in
/// `options.text_column`.
pub fn cells(path: &Path, options: &Options, columns: Vec<String>) -> Result<Cells> {
    let mut reader = Reader::open(path, options, Purpose::Listing { kept: columns })?;
    let (mut block, mut cells) = (Block::default(), Cells::default());
    while reader.next_block(&mut block)? {
        if cells.header.is_empty() {
            cells.header = block.header().to_vec();
        }
        block.for_each(|line, record| {
            match record {
                Record::Post(post) => {
                    let row = post.kept.iter().map(|cell| cell.as_deref().map(str::to_owned));
                    cells.rows.push((line, row.collect()));
                }
                Record::Malformed(malformed, _) => cells.malformed.push(malformed),
                Record::Unknown => cells.malformed.push(block.textless(line)),
                Record::Retweet | Record::Delete(_) | Record::Notice => {}
            }
            Ok(())
        })?;
    }
    Ok(cells)
}
