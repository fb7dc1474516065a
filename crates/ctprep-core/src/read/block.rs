//! A run of unparsed items, and the records that they turn out to be.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::dates::{self, DateError, DateOrder};
use super::fields::{Field, PerField, Wanted};
use super::{MAX_RECORD, MAX_TEXT, Malformed, is_stand_in, json};
use crate::error::{Error, Result};

/// A post, borrowed from its block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Post<'a> {
    /// Its own id, or one made from its text and row.
    pub id: &'a str,
    /// Whether the id is one that its platform gave to no other post.
    pub has_id: bool,
    /// The full text; for a retweet, the original's if the record has it.
    pub text: &'a str,
    /// Milliseconds since 1970.
    pub time: Option<i64>,
    /// One language code, or several with commas between them.
    pub language: Option<&'a str>,
    /// Its class in a labelled set.
    pub label: Option<&'a str>,
    /// The id of the post that it retweets.
    pub original: Option<&'a str>,
}

/// One thing in an input.
#[derive(Debug)]
pub enum Record<'a> {
    /// A post.
    Post(Post<'a>),
    /// A retweet, when those are not wanted.
    Retweet,
    /// A notice that the post with this id was deleted.
    Delete(&'a str),
    /// A known kind of message that is no post.
    Notice,
    /// An object with no text that we know of.
    Unknown,
    /// Damage, and any text that could be saved from it.
    Malformed(Malformed, &'a str),
}

pub(super) enum Item {
    Json(Range<usize>),
    Row(Box<PerField<Range<usize>>>),
    /// A row with nothing in it.
    Empty,
    Notice,
    Damaged {
        cause: String,
        salvage: Range<usize>,
    },
}

impl Item {
    pub fn damaged(cause: impl Into<String>) -> Self {
        Self::Damaged { cause: cause.into(), salvage: 0..0 }
    }

    /// Whether it has a row number. Those do not depend on whether empty rows are wanted.
    pub fn is_counted(&self) -> bool {
        !matches!(self, Self::Empty)
    }

    pub fn cut() -> Self {
        Self::damaged("the file is cut off here")
    }

    pub fn oversized() -> Self {
        Self::damaged(format!("the record is larger than {} MiB", MAX_RECORD >> 20))
    }
}

/// The fields of a post as text. One that is missing is empty.
pub(super) type Values<'a> = PerField<Cow<'a, str>>;

/// What one item holds; a page of JSON holds many.
pub(super) enum Found<'a> {
    /// And whether its id may be a row number.
    Post(Values<'a>, bool),
    Retweet,
    Delete(Cow<'a, str>),
    Notice,
    Unknown,
    Damaged(String, Cow<'a, str>),
}

/// The member that a block comes from.
#[derive(Clone)]
pub(super) struct Source {
    pub name: Arc<str>,
    pub wanted: Arc<Wanted>,
    /// Rows in the blocks before this one.
    pub rows: u64,
    /// A hash of the first row. It tells files apart, and stays as a file moves or grows.
    pub seed: u64,
    /// Its first post has a platform's id, so a short id later on is one too.
    pub has_ids: bool,
}

/// Part of one member of an input.
#[derive(Default)]
pub struct Block {
    pub(super) bytes: Vec<u8>,
    /// With the line on which each starts.
    pub(super) items: Vec<(u64, Item)>,
    pub(super) date_order: Option<DateOrder>,
    pub(super) may_count_rows: bool,
    pub(super) source: Option<Source>,
}

impl Block {
    pub(super) fn reset(&mut self, wanted: &Wanted) {
        self.items.clear();
        (self.date_order, self.may_count_rows) = (wanted.date_order, false);
    }

    /// A hash of the first record, or of its text if it is a row.
    pub(super) fn seed(&self) -> u64 {
        let first = self.items.iter().find_map(|(_, item)| match item {
            Item::Json(range) => Some(range),
            Item::Row(cells) => Some(&cells[Field::Text as usize]),
            _ => None,
        });
        first.map_or(0, |range| xxh3_64(self.bytes[range.clone()].trim_ascii()))
    }

    pub(super) fn first_post_has_id(&self) -> bool {
        let mut has_id = false;
        let _ = self.for_each(|_, record| match record {
            Record::Post(post) => {
                has_id = post.has_id;
                Err(Error::Cancelled)
            }
            _ => Ok(()),
        });
        has_id
    }

    /// Copies `cell` into the block.
    pub(super) fn store(&mut self, cell: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(cell);
        self.bytes.len() - cell.len()..self.bytes.len()
    }

    /// The file that it comes from, and the member of it if it is an archive.
    pub fn file(&self) -> &str {
        self.source.as_ref().map_or("", |source| &source.name)
    }

    /// What to tell the user about a [`Record::Unknown`] on this line.
    pub fn textless(&self, line: u64) -> Malformed {
        let file = self.file().to_owned();
        Malformed { file, line, cause: "no text under a known name; pass --text-column".into() }
    }

    /// Calls `visit` with each record and its line, in order.
    pub fn for_each(&self, mut visit: impl FnMut(u64, Record) -> Result<()>) -> Result<()> {
        let Some(source) = &self.source else { return Ok(()) };
        let (wanted, mut row) = (&source.wanted, source.rows);
        for (line, item) in &self.items {
            let mut part = 0;
            row += u64::from(item.is_counted());
            let mut emit = |found: Found| {
                part += 1;
                let place = || match (item, part) {
                    (Item::Empty, _) => format!("{row}-{line}"),
                    (_, 1) => format!("{row}"),
                    _ => format!("{row}-{part}"),
                };
                self.interpret(found, source, *line, place, &mut visit)
            };
            let lossy = |range: &Range<usize>| String::from_utf8_lossy(&self.bytes[range.clone()]);
            match item {
                Item::Json(range) => json::parse(&self.bytes[range.clone()], wanted, &mut emit)?,
                Item::Empty => emit(Found::Post(Values::default(), false))?,
                Item::Notice => emit(Found::Notice)?,
                Item::Damaged { cause, salvage } => {
                    emit(Found::Damaged(cause.clone(), lossy(salvage)))?
                }
                Item::Row(cells) => {
                    let cells_text =
                        cells.each_ref().map(|cell| str::from_utf8(&self.bytes[cell.clone()]));
                    emit(if cells_text.iter().all(|cell| cell.is_ok()) {
                        Found::Post(
                            cells_text.map(|cell| cell.unwrap_or_default().into()),
                            self.may_count_rows,
                        )
                    } else {
                        Found::Damaged(NOT_UTF8.into(), lossy(&cells[Field::Text as usize]))
                    })?;
                }
            }
        }
        Ok(())
    }

    fn interpret(
        &self,
        found: Found,
        Source { name, wanted, seed, has_ids, .. }: &Source,
        line: u64,
        place: impl FnOnce() -> String,
        visit: &mut impl FnMut(u64, Record) -> Result<()>,
    ) -> Result<()> {
        let damage = |cause: String| Malformed { file: name.to_string(), line, cause };
        let (values, may_count_rows) = match found {
            Found::Post(values, may_count_rows) => (values, may_count_rows),
            Found::Retweet => return visit(line, Record::Retweet),
            Found::Delete(id) => return visit(line, Record::Delete(&id)),
            Found::Notice => return visit(line, Record::Notice),
            Found::Unknown => return visit(line, Record::Unknown),
            Found::Damaged(cause, text) => {
                return visit(line, Record::Malformed(damage(cause), &text));
            }
        };
        let value = |field: Field| Some(values[field as usize].trim()).filter(|v| !is_missing(v));
        let text = with_title(&values[Field::Title as usize], &values[Field::Text as usize]);
        let original = value(Field::Original).filter(|&id| id != "0");
        let is_retweet = original.is_some()
            || value(Field::Retweet).is_some_and(is_true)
            || text.starts_with("RT @");
        if is_retweet && wanted.skip_retweets {
            return visit(line, Record::Retweet);
        }
        if text.len() > MAX_TEXT {
            let cause = format!("the text is longer than {} MiB", MAX_TEXT >> 20);
            return visit(line, Record::Malformed(damage(cause), ""));
        }
        let time = match value(Field::Time).map(|time| dates::parse(time, self.date_order)) {
            None => None,
            Some(Ok(time)) => Some(time),
            Some(Err(error @ DateError::Ambiguous(_))) => {
                return Err(Error::Input(damage(error.to_string()).to_string()));
            }
            Some(Err(error)) => {
                return visit(line, Record::Malformed(damage(error.to_string()), &text));
            }
        };
        let own_id = value(Field::Id).filter(|id| !is_rounded(id));
        let has_id = own_id.is_some_and(|id| *has_ids || !may_count_rows || !is_row_number(id));
        let made = |place: &str| {
            format!("{:012x}-{place}", xxh3_64_with_seed(text.as_bytes(), *seed) >> 16)
        };
        let id = match own_id {
            Some(id) if has_id || wanted.keep_row_numbers => Cow::Borrowed(id),
            Some(number) => made(number).into(),
            None => made(&place()).into(),
        };
        let label = Some(values[Field::Label as usize].trim()).filter(|label| !label.is_empty());
        let language = value(Field::Language);
        visit(
            line,
            Record::Post(Post { id: &id, has_id, text: &text, time, language, label, original }),
        )
    }
}

pub(super) const NOT_UTF8: &str = "not UTF-8; if the file has another encoding, pass --encoding";

fn with_title<'a>(title: &'a str, text: &'a str) -> Cow<'a, str> {
    if title.is_empty() || is_stand_in(text) {
        return text.into();
    }
    format!("{title}\n\n{text}").into()
}

/// How pandas, R and databases write a value that is not there.
fn is_missing(value: &str) -> bool {
    matches!(value, "" | "NA" | "N/A" | "NaN" | "nan" | "NaT" | "None" | "null" | "NULL" | "<NA>")
}

fn is_true(value: &str) -> bool {
    ["true", "t", "yes", "y", "1", "1.0"].iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// Whether an id went through a float, as in `1.24E+18`, and so is shared by many posts.
fn is_rounded(id: &str) -> bool {
    id.contains(['.', ',', '+'])
        && id.replace(',', ".").parse().is_ok_and(|value: f64| value > 1e11)
}

/// Whether an id is too short to be any platform's.
fn is_row_number(id: &str) -> bool {
    let digits = id.strip_suffix(".0").unwrap_or(id);
    digits.len() <= 8 && digits.bytes().all(|byte| byte.is_ascii_digit())
}
