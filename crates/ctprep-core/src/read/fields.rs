//! The fields of a post that ctprep uses, and their usual names in tables and JSON.

use super::dates::DateOrder;
use super::{Options, Purpose};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Text,
    /// The whole of a text that is cut, where a record has both.
    LongText,
    /// The first half of a Reddit submission, whose text is `selftext`.
    Title,
    Id,
    Time,
    /// The time of day, where the time is only a date.
    Clock,
    Language,
    Label,
    /// Whether an annotator accepted the label.
    Answer,
    /// True for a retweet.
    Retweet,
    /// The id of the post that was retweeted.
    Original,
}

use Field::*;

/// One value per [`Field`].
pub(super) type PerField<T> = [T; 11];

/// Where a record has several names for a field, the lowest rank wins.
pub(super) type Rank = u8;

/// The rank of `id`, under which row numbers stand too.
pub(super) const PLAIN_ID: Rank = 2;
/// The rank of Reddit's `selftext`.
pub(super) const SELFTEXT: Rank = 9;

impl Field {
    pub const ALL: PerField<Self> =
        [Text, LongText, Title, Id, Time, Clock, Language, Label, Answer, Retweet, Original];

    /// The option that names this field's column.
    pub fn option(self) -> &'static str {
        match self {
            Text | LongText | Title => "--text-column",
            Id => "--id-column",
            Time | Clock => "--time-column",
            Language => "--lang-column",
            Label | Answer => "--label-column",
            Retweet | Original => "--retweet-column",
        }
    }
}

/// A name in lower case and without separators, so that `Tweet ID` is `tweet_id`.
pub(super) struct Name {
    bytes: [u8; LONGEST_NAME],
    length: usize,
}

const LONGEST_NAME: usize = 32;

/// Each byte in lower case, and each separator as `_`.
const PLAIN: [u8; 256] = {
    let (mut all, mut byte) = ([0; 256], 0);
    while byte < all.len() {
        all[byte] = match byte as u8 {
            b' ' | b'-' | b'.' => b'_',
            other => other.to_ascii_lowercase(),
        };
        byte += 1;
    }
    all
};

impl Name {
    pub fn new(name: &[u8]) -> Self {
        let (mut bytes, mut length) = ([0; LONGEST_NAME], 0);
        if name.len() <= LONGEST_NAME {
            // Every key of every record comes through here, so it does not branch on a byte.
            for &byte in name {
                bytes[length % LONGEST_NAME] = PLAIN[usize::from(byte)];
                length += usize::from(PLAIN[usize::from(byte)] != b'_');
            }
        }
        Self { bytes, length }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// Whether `other` is this name, in any spelling.
    pub fn is(&self, other: &str) -> bool {
        self.length > 0 && self.as_bytes() == Self::new(other.trim().as_bytes()).as_bytes()
    }

    /// The field that usually has this name.
    pub fn field(&self) -> Option<(Field, Rank)> {
        Some(match self.as_bytes() {
            b"fulltext" => (Text, 1),
            b"text" => (Text, 2),
            b"textoriginal" | b"commenttext" | b"statustext" | b"tweetbody" => (Text, 3),
            b"tweettext" | b"posttext" | b"originaltweet" | b"tweetcontent" => (Text, 3),
            b"tweet" | b"rawcontent" | b"safetext" => (Text, 4),
            b"content" | b"body" | b"sentence" => (Text, 5),
            b"tweets" | b"post" | b"message" => (Text, 6),
            b"comment" | b"review" => (Text, 7),
            b"extendedtweetfulltext" | b"notetweettext" => (LongText, 0),
            b"selftext" => (Text, SELFTEXT),
            b"title" => (Title, 0),
            b"idstr" => (Id, 0),
            b"tweetid" | b"statusid" | b"commentid" => (Id, 1),
            b"id" => (Id, PLAIN_ID),
            b"postid" => (Id, 3),
            b"createdat" | b"createdutc" | b"tweetcreatedat" | b"createdtime" => (Time, 0),
            b"timestamputc" | b"datetimeutc" | b"createdatutc" | b"dateutc" => (Time, 0),
            b"publishedat" | b"postedat" | b"postedtime" | b"publishdate" | b"postdate" => {
                (Time, 1)
            }
            b"datetime" | b"timestamp" | b"tweetat" | b"tweettime" | b"timestampms" => (Time, 1),
            b"date" | b"tweetdate" | b"created" => (Time, 2),
            b"time" => (Time, 3),
            b"lang" | b"langs" | b"tweetlang" | b"tweetlanguage" => (Language, 0),
            b"twitterlang" | b"isolanguagecode" => (Language, 0),
            b"language" => (Language, 1),
            b"label" | b"labels" => (Label, 0),
            b"class" | b"target" | b"sentiment" | b"stance" | b"category" | b"polarity" => {
                (Label, 1)
            }
            b"isretweet" | b"isrepost" | b"isreblog" => (Retweet, 0),
            b"retweet" => (Retweet, 1),
            b"tweettype" | b"posttype" | b"referencetype" | b"sourcetweettype" => (Retweet, 2),
            b"retweetid" | b"retweetedid" | b"retweetedstatusid" | b"retweetstatusid" => {
                (Original, 0)
            }
            b"referencedtweetsretweetedid" | b"retweetedstatusidstr" | b"retweettweetid" => {
                (Original, 0)
            }
            _ => return None,
        })
    }
}

/// Where to look for a field.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Choice {
    Nowhere,
    Usual,
    Named(String),
}

/// What to take from each record.
#[derive(Clone, Debug)]
pub(super) struct Wanted {
    choices: PerField<Choice>,
    /// The names of further columns, whose cells are handed on as they are.
    pub kept: Vec<String>,
    pub skip_retweets: bool,
    /// Whether a post is of use even if its time cannot be read.
    pub is_time_optional: bool,
    /// Whether dates that may have the day or the month first stop the run.
    pub refuses_doubtful_dates: bool,
    /// Whether a label may be told by its values alone.
    pub guess_label: bool,
    /// Whether the caller's results must line up with the rows of a table, empty ones included.
    pub keep_empty_rows: bool,
    /// Whether a row number may stand as an id, since no other file's will meet it.
    pub keep_row_numbers: bool,
    pub date_order: Option<DateOrder>,
}

impl Wanted {
    pub fn new(options: &Options, purpose: Purpose) -> Self {
        let choice = |name: &Option<String>| match name.as_deref() {
            None => Choice::Usual,
            Some("none") => Choice::Nowhere,
            Some(name) => Choice::Named(name.to_owned()),
        };
        let is_filtered = matches!(purpose, Purpose::Corpus { .. } | Purpose::Labelling { .. });
        let has_time = is_filtered || matches!(purpose, Purpose::Listing { .. });
        let choices = Field::ALL.map(|field| match (field, &purpose) {
            (Text, _) => choice(&options.text_column),
            (LongText | Title, _) if options.text_column.is_none() => Choice::Usual,
            (Id, _) => choice(&options.id_column),
            (Label, Purpose::Labelled(name)) => choice(name),
            (Answer, Purpose::Labelled(None)) | (Label | Answer, Purpose::PerhapsLabelled) => {
                Choice::Usual
            }
            (Clock, _) if has_time && options.time_column.is_none() => Choice::Usual,
            (Time, _) if has_time => choice(&options.time_column),
            (Language, _) if is_filtered => choice(&options.lang_column),
            (Retweet, _) if is_filtered => choice(&options.retweet_column),
            (Original, _) if is_filtered && options.retweet_column.is_none() => Choice::Usual,
            _ => Choice::Nowhere,
        });
        let skip_retweets = matches!(
            purpose,
            Purpose::Corpus { keep_retweets: false }
                | Purpose::Labelling { keep_retweets: false, .. }
        );
        let keep_empty_rows = matches!(purpose, Purpose::Text | Purpose::Listing { .. });
        let is_time_optional =
            matches!(purpose, Purpose::Listing { .. } | Purpose::Labelling { .. });
        let guess_label = matches!(purpose, Purpose::Labelled(_));
        let date_order = options.date_order;
        Self {
            choices,
            kept: purpose.kept().to_vec(),
            skip_retweets,
            is_time_optional,
            refuses_doubtful_dates: is_filtered,
            guess_label,
            keep_empty_rows,
            keep_row_numbers: false,
            date_order,
        }
    }

    pub fn choice(&self, field: Field) -> &Choice {
        &self.choices[field as usize]
    }

    pub fn is_usual(&self, field: Field) -> bool {
        matches!(self.choice(field), Choice::Usual)
    }

    /// The same, with this place for `field`.
    pub fn with(&self, field: Field, name: &str) -> Self {
        let mut wanted = self.clone();
        wanted.choices[field as usize] = Choice::Named(name.to_owned());
        wanted
    }

    /// The field that usually has this name, if we look for it by its usual names.
    pub fn usual(&self, name: &Name) -> Option<(Field, Rank)> {
        name.field().filter(|&(field, _)| self.is_usual(field))
    }

    /// The fields whose place the user gave.
    pub fn named(&self) -> impl Iterator<Item = (Field, &str)> {
        Field::ALL.into_iter().filter_map(|field| match self.choice(field) {
            Choice::Named(name) => Some((field, name.as_str())),
            _ => None,
        })
    }

    /// The column of each field in a table with this header. A field that is not there has none.
    pub fn columns(&self, header: &[String]) -> Result<PerField<Option<usize>>, String> {
        let mut best: PerField<Option<(Rank, usize)>> = Default::default();
        for (column, name) in header.iter().enumerate() {
            let Some((field, rank)) = self.usual(&Name::new(name.trim().as_bytes())) else {
                continue;
            };
            match &mut best[field as usize] {
                slot if slot.is_none_or(|(other, _)| rank < other) => *slot = Some((rank, column)),
                _ => {}
            }
        }
        if best[Text as usize].is_none_or(|(rank, _)| rank != SELFTEXT) {
            best[Title as usize] = None;
        }
        let mut columns = best.map(|found| found.map(|(_, column)| column));
        for (field, name) in self.named() {
            columns[field as usize] = Some(find_column(header, name).ok_or_else(|| {
                format!("{} {name}: no such column. {}", field.option(), describe(header))
            })?);
        }
        Ok(columns)
    }
}

/// The column with this name, or else this number.
pub(super) fn find_column(header: &[String], name: &str) -> Option<usize> {
    let by_number = || name.parse::<usize>().ok()?.checked_sub(1).filter(|&n| n < header.len());
    let exact = header.iter().position(|cell| cell == name);
    exact.or_else(|| header.iter().position(|cell| is_named(cell, name))).or_else(by_number)
}

pub(super) fn is_named(cell: &str, name: &str) -> bool {
    cell.trim().to_lowercase() == name.trim().to_lowercase()
}

/// A sentence that lists a table's columns.
pub(super) fn describe(header: &[String]) -> String {
    if header.iter().all(String::is_empty) {
        return format!("The table has {} columns and no header; give a number", header.len());
    }
    format!("The columns are: {}", header.join(", "))
}
