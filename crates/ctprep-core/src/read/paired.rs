//! TweetEval's layout: `train_text.txt`, `train_labels.txt` with a line for each of its lines, and
//! `mapping.txt`, which names the labels.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::block::Item;
use super::columns::Columns;
use super::fields::{Choice, Field, PerField, Wanted};
use super::forms::Form;
use super::shapes::Shape;
use super::window::Window;
use super::{Block, MAX_RECORD, Splitter};
use crate::error::{Error, InFile, Result};

static SHAPE: Shape = Shape::named("texts and labels in separate files (TweetEval)");

const TEXTS: &str = "_text.txt";
const LABELS: &str = "_labels.txt";
const MAPPING: &str = "mapping.txt";

/// The file named like `name` but for its ending, if there is one.
fn partner(name: &str, ending: &str, other: &str) -> Option<PathBuf> {
    Some(PathBuf::from(format!("{}{other}", name.strip_suffix(ending)?))).filter(|p| p.is_file())
}

/// The labels of the file `name`, if it is the texts of a pair.
pub(super) fn labels_of(name: &str) -> Option<PathBuf> {
    partner(name, TEXTS, LABELS)
}

/// Whether the file `name` is read with the texts beside it, and not by itself.
pub(super) fn is_labels(name: &str, text: &[u8]) -> bool {
    let is_mapping = || Path::new(name).ends_with(MAPPING) && text.starts_with(b"0\t");
    partner(name, LABELS, TEXTS).is_some() || is_mapping()
}

pub(super) struct Pair {
    window: Window,
    /// With their file's name, if labels are wanted.
    labels: Option<(BufReader<File>, PathBuf)>,
    mapping: HashMap<Vec<u8>, String>,
    columns: Arc<Columns>,
    line: u64,
}

impl Pair {
    pub fn open(name: &str, window: Window, labels: PathBuf, wanted: &Wanted) -> Result<Self> {
        // The sets of stances share one mapping, a folder above them.
        let mapping = labels.ancestors().skip(1).take(2).map(|folder| folder.join(MAPPING));
        let mapping = mapping.filter_map(|path| fs::read_to_string(path).ok()).next();
        let pairs = mapping.iter().flat_map(|text| text.lines()).filter_map(|l| l.split_once('\t'));
        let mapping = pairs.map(|(code, name)| (code.into(), name.to_owned())).collect();
        let mut places = vec![(Field::Text, "each line", Form::Backslashes)];
        let labels = match wanted.choice(Field::Label) {
            Choice::Nowhere => None,
            Choice::Usual => Some((BufReader::new(File::open(&labels).reading(&labels)?), labels)),
            Choice::Named(_) => return Err(Error::input(name, "--label-column does not apply")),
        };
        places.extend(labels.as_ref().map(|_| (Field::Label, "*_labels.txt", Form::Plain)));
        let columns = Columns::fixed(&SHAPE, &places).into();
        Ok(Self { window, labels, mapping, columns, line: 0 })
    }

    /// The next line of the labels. `None` at their end.
    fn label(file: &mut BufReader<File>) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        let read = file.take(MAX_RECORD as u64).read_until(b'\n', &mut line)?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        Ok((read > 0).then(|| line.trim_ascii().to_vec()))
    }
}

fn unequal(labels: &Path, than: &str) -> io::Error {
    let cause = format!("{} has {than} lines, so they cannot be matched", labels.display());
    io::Error::new(io::ErrorKind::Unsupported, cause)
}

impl Splitter for Pair {
    fn fill(&mut self, block: &mut Block) -> io::Result<bool> {
        self.window.extend()?;
        block.bytes.clear();
        block.columns = Some(self.columns.clone());
        let (text, ended) = (self.window.unread(), self.window.ended());
        let whole =
            if ended { text.len() } else { memchr::memrchr(b'\n', text).map_or(0, |n| n + 1) };
        if text.len() - whole > MAX_RECORD {
            return Err(io::Error::other("a line has no end"));
        }
        for line in text[..whole].split_inclusive(|&byte| byte == b'\n') {
            let mut cells = PerField::default();
            cells[Field::Text as usize] = block.store(line.trim_ascii());
            if let Some((file, path)) = &mut self.labels {
                let label = match Self::label(file)? {
                    Some(label) => label,
                    None if line.trim_ascii().is_empty() => continue,
                    None => return Err(unequal(path, "fewer")),
                };
                let name = self.mapping.get(&label).map_or(&label[..], String::as_bytes);
                cells[Field::Label as usize] = block.store(name);
            }
            self.line += 1;
            block.items.push((self.line, Item::Row(cells)));
        }
        self.window.consume(whole);
        if let (true, Some((file, path))) = (ended, &mut self.labels) {
            while let Some(label) = Self::label(file)? {
                if !label.is_empty() {
                    return Err(unequal(path, "more"));
                }
            }
        }
        Ok(!ended)
    }
}
