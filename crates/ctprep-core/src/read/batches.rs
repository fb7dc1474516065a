//! Every post of some inputs, unfiltered and in order, for the trainer.

use std::path::PathBuf;

use super::{Block, Input, Malformed, Options, Purpose, Reader, Record, Understood, list, paired};
use crate::error::{Error, Result};

/// Posts, with one entry each in the first five lists.
#[derive(Debug, Default)]
pub struct PostBatch {
    /// Their ids.
    pub ids: Vec<String>,
    /// Their texts, as they were written.
    pub texts: Vec<String>,
    /// Their labels, if labels were asked for and the post has one.
    pub labels: Vec<Option<String>>,
    /// What annotators said of those, if a labelling tool asked them.
    pub answers: Vec<Option<String>>,
    /// The lines on which they start.
    pub lines: Vec<u64>,
    /// What lay between them and could not be read.
    pub malformed: Vec<Malformed>,
    /// The file that they are in, and the member of it if it is an archive.
    pub file: String,
    /// What they and all posts before them were read as.
    pub understood: Vec<Understood>,
}

/// An iterator over the posts of files and folders.
pub struct Posts {
    inputs: std::vec::IntoIter<Input>,
    reader: Option<Reader>,
    options: Options,
    purpose: Purpose,
    block: Block,
    is_one_file: bool,
    understood: Vec<Understood>,
}

impl Posts {
    /// Opens files, folders, or standard input for `-`.
    pub fn open(paths: &[PathBuf], options: Options, purpose: Purpose) -> Result<Self> {
        let inputs = list(paths, None)?;
        // Read as one, a benchmark's folder would put its test set among the training rows.
        let splits = inputs.iter().filter(|input| paired::labels_of(&input.path).is_some());
        let splits: Vec<&str> = splits.map(|input| &*input.path).collect();
        if matches!(purpose, Purpose::Labelled(_)) && splits.len() > paths.len() {
            let cause = format!("it holds several sets; name one of {}", splits.join(", "));
            return Err(Error::input(&paths[0], cause));
        }
        let (is_one_file, inputs) = (inputs.len() == 1, inputs.into_iter());
        let (block, understood) = Default::default();
        Ok(Self { inputs, reader: None, options, purpose, block, is_one_file, understood })
    }

    pub(super) fn next_block(&mut self) -> Result<Option<&Block>> {
        while !self.reader.as_mut().map_or(Ok(false), |r| r.next_block(&mut self.block))? {
            let Some(input) = self.inputs.next() else { return Ok(None) };
            let reader = Reader::open(input.path.as_ref(), &self.options, self.purpose.clone())?;
            let reader = reader.beside_exports(input.beside_exports);
            self.reader = Some(reader.keeping_row_numbers(self.is_one_file));
        }
        Ok(Some(&self.block))
    }

    /// The next posts, or `None` at the end.
    pub fn next_batch(&mut self) -> Result<Option<PostBatch>> {
        let Some(block) = self.next_block()? else { return Ok(None) };
        let mut batch = PostBatch { file: block.file().to_owned(), ..PostBatch::default() };
        let understood = block.for_each(|line, record| {
            match record {
                Record::Post(post) => {
                    batch.ids.push(post.id.to_owned());
                    batch.texts.push(post.text.to_owned());
                    batch.labels.push(post.label.map(str::to_owned));
                    batch.answers.push(post.answer.map(str::to_owned));
                    batch.lines.push(line);
                }
                Record::Malformed(malformed, _) => batch.malformed.push(malformed),
                Record::Unknown => batch.malformed.push(block.textless(line)),
                Record::Retweet | Record::Delete(_) | Record::Notice => {}
            }
            Ok(())
        })?;
        Understood::gather(&mut self.understood, understood);
        Ok(Some(PostBatch { understood: self.understood.clone(), ..batch }))
    }
}
