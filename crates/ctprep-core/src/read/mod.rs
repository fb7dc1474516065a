//! Finds the posts in a file of any known shape, which it tells by content.
//!
//! A file is unpacked (`unpack`) into one or more *members*. `recognise` finds each to be JSON
//! (`json`), a delimited table or plain lines (`table`), Parquet, a `workbook`'s sheet, `paired`
//! files, or one of the `companions` that hold no posts. The [`Reader`] does only what must be done
//! in order: it cuts a member into [`Block`]s of unparsed items. Any thread can then turn a block
//! into [`Record`]s. The fields are where the exporter's entry in `shapes` says, or else under
//! their usual names (`fields`, `columns`), and `forms` undoes the way they are written. What was
//! found goes back to the user as [`Understood`].

mod batches;
mod block;
mod cells;
mod columns;
mod companions;
pub mod dates;
mod fields;
mod forms;
mod inputs;
mod json;
mod kept;
mod masks;
mod paired;
mod parallel;
mod parquet;
mod parse;
mod preview;
mod recognise;
mod record;
mod shapes;
pub mod spreadsheet;
mod stand_in;
mod table;
mod understood;
mod unpack;
mod window;
mod workbook;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use batches::{PostBatch, Posts};
pub use block::Block;
pub use cells::{Cells, cells};
pub(crate) use inputs::describe;
pub use inputs::{Input, list};
pub use kept::{KeptCells, KeptSearch, kept_heading};
pub use parallel::Account;
pub(crate) use parallel::{for_each_block, in_turns};
pub use preview::{Preview, preview};
pub use record::{LABEL_SEPARATOR, Post, Record, is_row_number};
pub use stand_in::is_stand_in;
pub use understood::Understood;

use crate::error::{Error, InFile, Result};
use crate::job::Budget;
use dates::DateOrder;
use fields::Field;
use recognise::Surroundings;
use record::Source;
use unpack::Members;

/// The largest record: a line, a row, or an element of an array.
pub(crate) const MAX_RECORD: usize = 64 << 20;
/// The longest text of a post.
const MAX_TEXT: usize = 1 << 20;

/// What a user may have to say about a file. A column is a name, a number from 1, a dotted path
/// into JSON, or `none`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Where the text is.
    pub text_column: Option<String>,
    /// Where the id is.
    pub id_column: Option<String>,
    /// Where the time is.
    pub time_column: Option<String>,
    /// Where the language is.
    pub lang_column: Option<String>,
    /// Where retweets are marked.
    pub retweet_column: Option<String>,
    /// The encoding of files that are not UTF-8 and have no byte-order mark.
    pub encoding: Option<String>,
    /// How to read a date such as 01/02/2020.
    pub date_order: Option<DateOrder>,
}

/// What the caller needs of each post, besides its id and text.
#[derive(Clone, Debug, Default)]
pub enum Purpose {
    /// Nothing more.
    #[default]
    Text,
    /// What a table of results says of it: its time, and its cells in the `kept` columns. A post
    /// whose time cannot be read has none, and a note says so.
    Listing {
        /// Columns, named as in [`Options`].
        kept: Vec<String>,
    },
    /// Its time and language. A retweet is not parsed unless it is to be kept.
    Corpus {
        /// Whether retweets are wanted.
        keep_retweets: bool,
    },
    /// All that a corpus and a listing need. A time that cannot be read is left out.
    Labelling {
        /// Whether retweets are wanted.
        keep_retweets: bool,
        /// Columns, named as in [`Options`].
        kept: Vec<String>,
    },
    /// Its label, from this column if one is named.
    Labelled(Option<String>),
    /// Its label, if a name or its shape suggests that it has one.
    PerhapsLabelled,
}

impl Purpose {
    /// The columns to keep.
    fn kept(&self) -> &[String] {
        if let Self::Listing { kept } | Self::Labelling { kept, .. } = self { kept } else { &[] }
    }
}

/// A record that could not be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Malformed {
    /// The file, and the member of it if it is an archive.
    pub file: String,
    /// The line on which the record starts, or the row of a Parquet file.
    pub line: u64,
    /// What is wrong. It never quotes a post.
    pub cause: String,
    /// It is no JSON object, and so stands for no row of the input.
    #[serde(skip)]
    pub is_stray: bool,
}

impl Malformed {
    /// Whether the record is in another encoding than the one it was read in.
    pub(crate) fn is_undecoded(&self) -> bool {
        self.cause == record::NOT_UTF8
    }
}

impl std::fmt::Display for Malformed {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}, line {}: {}", self.file, self.line, self.cause)
    }
}

/// Cuts one member into blocks.
trait Splitter: Send {
    /// Adds the next items to an empty block. False if the member had no more.
    fn fill(&mut self, block: &mut Block) -> std::io::Result<bool>;
}

/// Reads one input from start to end.
pub struct Reader {
    members: Members,
    wanted: Arc<fields::Wanted>,
    surroundings: Surroundings,
    current: Option<(Source, Box<dyn Splitter>)>,
}

impl Options {
    /// The encoding that the user named.
    pub(crate) fn encoding(&self) -> Result<Option<&'static encoding_rs::Encoding>> {
        let find = |label: &String| {
            // Python's spellings, which people will try, are not all the web's.
            let label = label.to_lowercase().replace("latin-", "latin").replace("-sig", "");
            encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Error::Option(format!("--encoding {label} is unknown; try windows-1252 or utf-16"))
            })
        };
        Ok(self.encoding.as_ref().map(find).transpose()?.filter(|&e| e != encoding_rs::UTF_8))
    }
}

impl Reader {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path, options: &Options, purpose: Purpose) -> Result<Self> {
        let wanted = fields::Wanted::new(options, purpose).into();
        let mut surroundings = Surroundings::default();
        surroundings.encoding = options.encoding()?;
        Ok(Self { members: Members::open(path)?, wanted, surroundings, current: None })
    }

    /// Makes decompressors take their memory from `budget`.
    pub(crate) fn within(mut self, budget: &Arc<Budget>) -> Self {
        self.members.budget = Some(budget.clone());
        self
    }

    /// Says whether the file may be notes about other inputs: see [`Input::beside_exports`].
    pub(crate) fn beside_exports(mut self, is_beside: bool) -> Self {
        self.surroundings.has_exports = is_beside;
        self
    }

    /// Lets row numbers stand as ids. They are distinct if this is the only file.
    pub(crate) fn keeping_row_numbers(mut self, keep: bool) -> Self {
        Arc::make_mut(&mut self.wanted).keep_row_numbers = keep;
        self
    }

    /// Bytes taken from the file so far.
    pub fn consumed(&self) -> u64 {
        self.members.consumed()
    }

    /// Replaces the contents of `block` with the next items. False at the end of the input.
    pub fn next_block(&mut self, block: &mut Block) -> Result<bool> {
        loop {
            if let Some((source, splitter)) = &mut self.current {
                let name = &*source.name;
                block.items.clear();
                block.kept.clear();
                block.columns = None;
                let more = splitter.fill(block).map_err(|cause| unpack::corrupt(name, &cause))?;
                if source.rows == 0 {
                    block.source = Some(source.clone());
                    (source.seed, source.has_ids) = (block.seed(), block.first_post_has_id());
                    if source.wanted.is_usual(Field::Label)
                        && let Some(key) = json::label_key(block, &source.wanted).reading(name)?
                    {
                        source.wanted = source.wanted.with(Field::Label, &key).into();
                    }
                }
                block.source = Some(source.clone());
                source.rows += block.items.iter().filter(|(_, i)| i.is_counted()).count() as u64;
                if !more {
                    self.current = None;
                }
                if !block.items.is_empty() {
                    return Ok(true);
                }
                continue;
            }
            let Some((name, member)) = self.members.next()? else { return Ok(false) };
            let (splitter, shape) = self.surroundings.recognise(&name, member, &self.wanted)?;
            let source = Source {
                name: name.into(),
                wanted: self.wanted.clone(),
                shape,
                rows: 0,
                seed: 0,
                has_ids: false,
            };
            self.current = Some((source, splitter));
        }
    }
}
