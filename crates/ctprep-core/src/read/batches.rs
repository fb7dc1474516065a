//! Every post of an input, unfiltered and in order, for the trainer.

use std::path::PathBuf;

use super::{Block, Input, Malformed, Options, Purpose, Reader, Record, list};
use crate::error::Result;

/// Posts, with one entry each in the first four lists.
#[derive(Debug, Default)]
pub struct PostBatch {
    /// Their ids.
    pub ids: Vec<String>,
    /// Their texts, as they were written.
    pub texts: Vec<String>,
    /// Their labels, if labels were asked for and the post has one.
    pub labels: Vec<Option<String>>,
    /// The lines on which they start.
    pub lines: Vec<u64>,
    /// What lay between them and could not be read.
    pub malformed: Vec<Malformed>,
    /// The file that they are in, and the member of it if it is an archive.
    pub file: String,
}

/// An iterator over the posts of files and folders.
pub struct Posts {
    inputs: std::vec::IntoIter<Input>,
    reader: Option<Reader>,
    options: Options,
    purpose: Purpose,
    block: Block,
    is_one_file: bool,
}

impl Posts {
    /// Opens files, folders, or standard input for `-`.
    pub fn open(paths: &[PathBuf], options: Options, purpose: Purpose) -> Result<Self> {
        let inputs = list(paths, None)?.into_iter();
        let is_one_file = inputs.len() == 1;
        Ok(Self { inputs, reader: None, options, purpose, block: Block::default(), is_one_file })
    }

    /// The next posts, or `None` at the end.
    pub fn next_batch(&mut self) -> Result<Option<PostBatch>> {
        while !self.reader.as_mut().map_or(Ok(false), |r| r.next_block(&mut self.block))? {
            let Some(input) = self.inputs.next() else { return Ok(None) };
            let reader = Reader::open(input.path.as_ref(), &self.options, self.purpose.clone())?;
            self.reader = Some(reader.keeping_row_numbers(self.is_one_file));
        }
        let mut batch = PostBatch { file: self.block.file().to_owned(), ..PostBatch::default() };
        self.block.for_each(|line, record| {
            match record {
                Record::Post(post) => {
                    batch.ids.push(post.id.to_owned());
                    batch.texts.push(post.text.to_owned());
                    batch.labels.push(post.label.map(str::to_owned));
                    batch.lines.push(line);
                }
                Record::Malformed(malformed, _) => batch.malformed.push(malformed),
                Record::Unknown => batch.malformed.push(self.block.textless(line)),
                Record::Retweet | Record::Delete(_) | Record::Notice => {}
            }
            Ok(())
        })?;
        Ok(Some(batch))
    }
}
