//! Every post of some inputs, unfiltered and in order, for the trainer.

use std::path::PathBuf;

use super::{
    Block, Input, KeptSearch, Malformed, Options, Post, Purpose, Reader, Record, Understood, list,
    paired,
};
use crate::error::{Error, Result};

/// Posts, with one entry each in the first six lists.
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
    /// Their times in milliseconds since 1970, if those were asked for and the post has one.
    pub times: Vec<Option<i64>>,
    /// For each kept column, their cells. An empty one is `None`.
    pub kept: Vec<Vec<Option<String>>>,
    /// What lay between them and could not be read.
    pub malformed: Vec<Malformed>,
    /// For each of those that stands for a row of the input, how many of the posts come before it.
    pub gaps: Vec<usize>,
    /// The file that they are in, and the member of it if it is an archive.
    pub file: String,
    /// What they and all posts before them were read as.
    pub understood: Vec<Understood>,
}

impl PostBatch {
    fn push(&mut self, post: &Post, line: u64) {
        self.ids.push(post.id.to_owned());
        self.texts.push(post.text.to_owned());
        self.labels.push(post.label.map(str::to_owned));
        self.answers.push(post.answer.map(str::to_owned));
        self.lines.push(line);
        self.times.push(post.time);
        for (column, cell) in self.kept.iter_mut().zip(post.kept) {
            column.push(cell.as_deref().filter(|cell| !cell.is_empty()).map(str::to_owned));
        }
    }

    fn push_malformed(&mut self, malformed: Malformed) {
        self.gaps.extend((!malformed.is_stray).then_some(self.ids.len()));
        self.malformed.push(malformed);
    }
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
    search: KeptSearch,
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
        let search = KeptSearch::start(purpose.kept(), &inputs, &options)?;
        let (is_one_file, inputs) = (inputs.len() == 1, inputs.into_iter());
        let (block, understood) = Default::default();
        Ok(Self { inputs, reader: None, options, purpose, block, is_one_file, understood, search })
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
        if self.next_block()?.is_none() {
            return self.search.conclude().map(|()| None);
        }
        let (block, kept) = (&self.block, vec![Vec::new(); self.purpose.kept().len()]);
        let mut batch = PostBatch { file: block.file().to_owned(), kept, ..PostBatch::default() };
        let understood = block.for_each(|line, record| {
            match record {
                Record::Post(post) => {
                    self.search.meet(&post, block);
                    batch.push(&post, line);
                }
                Record::Malformed(malformed, _) => batch.push_malformed(malformed),
                Record::Unknown => batch.push_malformed(block.textless(line)),
                Record::Retweet | Record::Delete(_) | Record::Notice => {}
            }
            Ok(())
        })?;
        Understood::gather(&mut self.understood, understood);
        Ok(Some(PostBatch { understood: self.understood.clone(), ..batch }))
    }
}
