//! From the fields of an item, as they are written, to a record.

use std::borrow::Cow;
use std::sync::Arc;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::dates::{self, DateError, DateOrder};
use super::fields::{Choice, Field, PerField, Wanted};
use super::forms::{Form, is_address, language_code};
use super::shapes::Shape;
use super::{KeptCells, MAX_TEXT, Malformed, Understood, is_stand_in};
use crate::error::{Error, Result};

/// Stands between the labels of a post that has several.
pub const LABEL_SEPARATOR: &str = "\u{1f}";

pub(super) const NOT_UTF8: &str = "not UTF-8; if the file has another encoding, pass --encoding";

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
    /// Its class in a labelled set, or several with [`LABEL_SEPARATOR`] between them.
    pub label: Option<&'a str>,
    /// Whether an annotator accepted, rejected or ignored that label, in Prodigy's words.
    pub answer: Option<&'a str>,
    /// Whether it is a retweet.
    pub is_retweet: bool,
    /// The id of the post that it retweets.
    pub original: Option<&'a str>,
    /// The number that it has in place of an id, which means something only in its own file.
    pub row_number: Option<&'a str>,
    /// Its cells in the columns that [`super::Purpose::Listing`] names. A null is empty.
    pub kept: &'a KeptCells<'a>,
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

/// The fields of a post as they are written. One that is missing is empty.
pub(super) struct Values<'a> {
    pub cells: PerField<Cow<'a, str>>,
    pub forms: PerField<Form>,
    /// Where each was found. A JSON key may still have punctuation around it.
    pub names: PerField<&'a [u8]>,
    pub shape: &'static Shape,
    /// It may end early, if the record has none of the later columns.
    pub kept: Vec<Option<Cow<'a, str>>>,
}

impl Values<'_> {
    pub fn new(shape: &'static Shape) -> Self {
        let (cells, forms, names) = Default::default();
        Self { cells, forms, names, shape, kept: Vec::new() }
    }
}

/// What one item holds; a page of JSON holds many.
pub(super) enum Found<'a, 'v> {
    Post(&'v mut Values<'a>),
    Retweet,
    Delete(Cow<'a, str>),
    Notice,
    Unknown,
    Damaged(String, Cow<'a, str>),
    /// Damage that is not even an object.
    Stray(String),
}

/// The member that a block comes from.
#[derive(Clone)]
pub(super) struct Source {
    pub name: Arc<str>,
    pub wanted: Arc<Wanted>,
    /// Its shape, if the file as a whole shows more than its records do.
    pub shape: Option<&'static str>,
    /// Rows in the blocks before this one.
    pub rows: u64,
    /// A hash of the first row. It tells files apart, and stays as a file moves or grows.
    pub seed: u64,
    /// Its first post has a platform's id, so a short id later on is one too.
    pub has_ids: bool,
}

/// Makes the records of one block, and notes where their fields were.
pub(super) struct Interpreter<'s> {
    source: &'s Source,
    date_order: Option<DateOrder>,
    /// A hash of each arrangement of fields that `understood` has.
    seen: Vec<u64>,
    pub understood: Vec<Understood>,
}

impl<'s> Interpreter<'s> {
    pub fn new(source: &'s Source, date_order: Option<DateOrder>) -> Self {
        let date_order = source.wanted.date_order.or(date_order);
        Self { source, date_order, seen: Vec::new(), understood: Vec::new() }
    }

    /// `place` tells the item from the others of its file.
    pub fn interpret(
        &mut self,
        found: Found,
        line: u64,
        place: impl FnOnce() -> String,
        visit: &mut impl FnMut(u64, Record) -> Result<()>,
    ) -> Result<()> {
        let Source { name, wanted, seed, has_ids, .. } = self.source;
        let damage =
            |cause: String| Malformed { file: name.to_string(), line, cause, is_stray: false };
        let values = match found {
            Found::Post(values) => values,
            Found::Retweet => return visit(line, Record::Retweet),
            Found::Delete(id) => return visit(line, Record::Delete(&id)),
            Found::Notice => return visit(line, Record::Notice),
            Found::Unknown => return visit(line, Record::Unknown),
            Found::Damaged(cause, text) => {
                return visit(line, Record::Malformed(damage(cause), &text));
            }
            Found::Stray(cause) => {
                let stray = Malformed { is_stray: true, ..damage(cause) };
                return visit(line, Record::Malformed(stray, ""));
            }
        };
        values.kept.resize(wanted.kept.len(), None);
        let written = &values.cells[Field::Text as usize];
        let is_guessed = values.forms[Field::Text as usize] == Form::Guessed;
        if is_guessed && wanted.is_usual(Field::Text) && is_whole_record(written) {
            let cause = "the text is a whole JSON or Python object; save those as JSON lines";
            return visit(line, Record::Malformed(damage(cause.into()), ""));
        }
        if values.cells.iter().any(|cell| cell.len() > MAX_TEXT) {
            let cause = format!("the text is longer than {} MiB", MAX_TEXT >> 20);
            return visit(line, Record::Malformed(damage(cause), ""));
        }
        if is_address(&values.cells[Field::Id as usize]) {
            values.forms[Field::Id as usize] = Form::Address;
        }
        for (cell, form) in values.cells.iter_mut().zip(&mut values.forms) {
            if *form != Form::Plain {
                *form = form.shown_by(cell);
                form.undo(cell);
            }
        }
        let value = |field: Field| {
            let cell = Some(&values.cells[field as usize]).filter(|cell| !cell.is_empty());
            cell.map(|cell| cell.trim()).filter(|value| !is_missing(value))
        };
        let text = value(Field::LongText).unwrap_or(&values.cells[Field::Text as usize]);
        let text = with_title(&values.cells[Field::Title as usize], text);
        let original = value(Field::Original).filter(|id| !is_false(id));
        let is_retweet = original.is_some()
            || value(Field::Retweet).is_some_and(is_true)
            || text.starts_with("RT @");
        let own_id = value(Field::Id).filter(|id| !is_rounded(id));
        let id_form = values.forms[Field::Id as usize];
        let is_number =
            own_id.is_some_and(|id| id_form == Form::Counted && !has_ids && is_row_number(id));
        let remark = match own_id {
            None if value(Field::Id).is_some() => "ids that were rounded are replaced",
            Some(_) if is_number && !wanted.keep_row_numbers => "row numbers get a prefix",
            _ => "",
        };
        self.note(values, remark);
        if is_retweet && wanted.skip_retweets {
            return visit(line, Record::Retweet);
        }
        let time = value(Field::Time).map(|date| match value(Field::Clock) {
            Some(clock) => dates::parse(&format!("{date} {clock}"), self.date_order),
            None => dates::parse(date, self.date_order),
        });
        let time = match time.transpose() {
            Ok(time) => time,
            Err(error @ DateError::Ambiguous(_)) if wanted.refuses_doubtful_dates => {
                return Err(Error::Input(damage(error.to_string()).to_string()));
            }
            Err(error) if wanted.is_time_optional => {
                self.note(values, error.remark());
                None
            }
            Err(error) => return visit(line, Record::Malformed(damage(error.to_string()), &text)),
        };
        let made = |place: &str| {
            format!("{:012x}-{place}", xxh3_64_with_seed(text.as_bytes(), *seed) >> 16)
        };
        let id = match own_id {
            Some(number) if is_number && !wanted.keep_row_numbers => made(number).into(),
            Some(id) => Cow::Borrowed(id),
            None => made(&place()).into(),
        };
        let post = Post {
            id: &id,
            has_id: own_id.is_some() && !is_number && id_form != Form::PerChat,
            text: &text,
            time,
            language: value(Field::Language).map(language_code),
            label: Some(values.cells[Field::Label as usize].trim()).filter(|l| !l.is_empty()),
            answer: value(Field::Answer),
            is_retweet,
            original,
            row_number: own_id.filter(|_| is_number),
            kept: &values.kept,
        };
        visit(line, Record::Post(post))
    }

    /// Adds where the fields of a post were, unless an earlier post's were there too.
    fn note(&mut self, values: &Values, remark: &str) {
        let Values { names, forms, shape, .. } = values;
        let start = (shape.name.as_ptr().addr() + remark.len()) as u64;
        let arrangement = names.iter().zip(forms).fold(start, |hash, (name, &form)| {
            let name = if name.is_empty() { 0 } else { xxh3_64(name) };
            (hash ^ name ^ form as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)
        });
        if self.seen.iter().rev().take(64).any(|&seen| seen == arrangement) {
            return;
        }
        self.seen.push(arrangement);
        let mut kind = Understood::new(self.source.shape.unwrap_or(shape.name), &self.source.name);
        for (field, name) in Field::ALL.into_iter().zip(names) {
            let name = String::from_utf8_lossy(name);
            let name = name.trim_matches(|c: char| "{,\":".contains(c) || c.is_whitespace());
            match self.source.wanted.choice(field) {
                Choice::Named(path) if name.is_empty() => kind.took(field, path),
                _ if name.is_empty() => {}
                _ => kind.took(field, name),
            }
        }
        let notes = forms.iter().filter_map(|form| form.note()).chain([shape.note, remark]);
        kind.notes.extend(notes.filter(|note| !note.is_empty()).map(str::to_owned));
        Understood::gather(&mut self.understood, [kind]);
    }
}

fn with_title<'a>(title: &'a str, text: &'a str) -> Cow<'a, str> {
    if title.is_empty() || is_stand_in(text) {
        return text.into();
    }
    format!("{title}\n\n{text}").into()
}

/// Such a text would carry its author's profile into the corpus.
fn is_whole_record(text: &str) -> bool {
    let starts = ["{\"", "{'", "{u'"].iter().any(|start| text.starts_with(start));
    starts && (text.contains("\":") || text.contains("':"))
}

/// How pandas, R and databases write a value that is not there.
pub(super) fn is_missing(value: &str) -> bool {
    matches!(value, "" | "NA" | "N/A" | "NaN" | "nan" | "NaT" | "None" | "null" | "NULL" | "<NA>")
}

/// In a column of flags, or of kinds of post.
fn is_true(value: &str) -> bool {
    let words = ["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"];
    let kinds = ["retweet", "retweeted", "repost"];
    words.iter().chain(&kinds).any(|word| word.eq_ignore_ascii_case(value))
}

/// What stands in place of the original's id where there is none.
fn is_false(value: &str) -> bool {
    ["0", "0.0", "-1", "false", "[]", "{}"].iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// Whether an id went through a float, as in `1.24E+18`, and so is shared by many posts.
fn is_rounded(id: &str) -> bool {
    id.bytes().any(|byte| matches!(byte, b'.' | b',' | b'+'))
        && id.replace(',', ".").parse().is_ok_and(|value: f64| value > 1e11)
}

/// Whether an id is too short to be any platform's.
pub fn is_row_number(id: &str) -> bool {
    let digits = id.strip_suffix(".0").unwrap_or(id);
    digits.len() <= 8 && digits.bytes().all(|byte| byte.is_ascii_digit())
}
