//! The first posts of an input, for `ctprep inspect`.

use std::path::PathBuf;

use serde::Serialize;

use super::{Malformed, Options, Posts, Purpose, Record, Understood};
use crate::error::Result;

/// A file with few posts is not searched for long.
const MOST_BLOCKS_WITH_RECORDS: usize = 8;

/// How the start of an input is read.
#[derive(Debug, Default, Serialize)]
pub struct Preview {
    understood: Vec<Understood>,
    posts: Vec<Shown>,
    malformed: Vec<Malformed>,
    /// Why no labels could be read, if the choice between columns is the reason.
    label_doubt: Option<String>,
}

#[derive(Debug, Serialize)]
struct Shown {
    id: String,
    time: Option<i64>,
    language: Option<String>,
    is_retweet: bool,
    label: Option<String>,
    answer: Option<String>,
    text: String,
}

/// Reads `count` posts as `build-corpus` would, and their labels as the trainer would.
pub fn preview(
    path: PathBuf,
    options: Options,
    label: Option<String>,
    count: usize,
) -> Result<Preview> {
    let (paths, mut preview) = ([path], Preview::default());
    let mut posts = Posts::open(&paths, options.clone(), Purpose::Corpus { keep_retweets: true })?;
    let mut blocks = 0;
    while blocks < MOST_BLOCKS_WITH_RECORDS
        && preview.posts.len() < count.max(1)
        && let Some(block) = posts.next_block()?
    {
        let mut has_records = false;
        let understood = block.for_each(|line, record| {
            has_records = true;
            match record {
                Record::Post(post) if preview.posts.len() < count.max(1) => {
                    preview.posts.push(Shown {
                        id: post.id.to_owned(),
                        time: post.time,
                        language: post.language.map(str::to_owned),
                        is_retweet: post.is_retweet,
                        label: None,
                        answer: None,
                        text: post.text.to_owned(),
                    })
                }
                Record::Malformed(malformed, _) => preview.malformed.push(malformed),
                Record::Unknown => preview.malformed.push(block.textless(line)),
                _ => {}
            }
            Ok(())
        })?;
        Understood::gather(&mut preview.understood, understood);
        blocks += usize::from(has_records);
    }
    preview.posts.truncate(count);
    // A pipe cannot be read again.
    if paths[0].is_file() || paths[0].is_dir() {
        let is_named = label.is_some();
        let purpose = if is_named { Purpose::Labelled(label) } else { Purpose::PerhapsLabelled };
        match preview.add_labels(Posts::open(&paths, options, purpose)) {
            Err(error) if is_named => return Err(error),
            Err(error) => {
                preview.label_doubt =
                    Some(error.to_string()).filter(|e| e.contains("may be the label"))
            }
            Ok(()) => {}
        }
    }
    Ok(preview)
}

impl Preview {
    fn add_labels(&mut self, posts: Result<Posts>) -> Result<()> {
        let mut posts = posts?;
        // The files before the first with posts were passed over.
        for _ in 0..=self.understood.iter().map(|kind| kind.files).sum() {
            let Some(batch) = posts.next_batch()? else { break };
            for post in &mut self.posts {
                if let Some(row) = batch.ids.iter().position(|id| *id == post.id) {
                    (post.label, post.answer) =
                        (batch.labels[row].clone(), batch.answers[row].clone());
                }
            }
            if batch.labels.iter().any(Option::is_some) {
                let read = batch.understood.into_iter().filter(|kind| !kind.label.is_empty());
                Understood::gather(&mut self.understood, read);
            }
            if !batch.ids.is_empty() {
                break;
            }
        }
        Ok(())
    }
}
