//! Each exporter's records, described as data: how to recognise them, where their fields are, and
//! how those are written. A new exporter is an entry in `json` or `tables`.
//!
//! A *path* is a column's name, or keys with dots between them. `a|b` means `a`, or else `b`. In
//! JSON, `a=x` holds where the value is the string `x` or a list that has it, and `a=*` where
//! there is any value, even null.

mod json;
mod tables;

pub(super) use json::JSON;
pub(super) use tables::TABLES;

use super::fields::Field;
use super::forms::Form;

/// One exporter's records.
#[derive(Debug)]
pub(super) struct Shape {
    /// What the user is told.
    pub name: &'static str,
    /// A record has each of these paths. In JSON the first must be keys that other shapes lack,
    /// since meeting one is what makes the parser try this shape.
    pub marks: &'static [&'static str],
    /// Where the fields are, best first. A table's other fields are found by their usual names,
    /// and so are all those of a JSON shape with no places.
    pub places: &'static [(Field, &'static str, Form)],
    /// A record of which this does not hold is no post.
    pub only: &'static str,
    /// A record of which this holds says that its post was deleted.
    pub deleted: &'static str,
    /// The account within which the id is distinct.
    pub owner: &'static str,
    /// Columns that have a usual name for the time, but are not about the post.
    pub other_times: &'static str,
    /// Further posts inside this one.
    pub replies: &'static str,
    /// The keys that mark a usual wrapper, and the key under which it has the record. Naming it
    /// only saves time: the parser looks into wrappers anyway.
    pub wrapper: Option<(&'static str, &'static str)>,
    /// What the user should know besides.
    pub note: &'static str,
}

impl Shape {
    /// A shape that is read by the usual names alone.
    pub const fn named(name: &'static str) -> Self {
        let [only, deleted, owner, other_times, replies, note] = [""; 6];
        let (marks, places, wrapper) = (&[], &[], None);
        Self { name, marks, places, only, deleted, owner, other_times, replies, wrapper, note }
    }

    /// The places of `field`, best first.
    pub fn places_of(&self, field: Field) -> impl Iterator<Item = (&'static str, Form)> {
        let places = self.places.iter().filter(move |place| place.0 == field);
        places.flat_map(|&(_, paths, form)| alternatives(paths).map(move |path| (path, form)))
    }
}

pub(super) fn alternatives(paths: &'static str) -> impl Iterator<Item = &'static str> {
    paths.split('|').filter(|path| !path.is_empty())
}

/// Its flat exports put an annotation's fields beside those of the post.
const LABEL_STUDIO: Shape = Shape {
    note: "its created_at is the annotation's, and is not used unless --time-column names it",
    ..Shape::named("Label Studio")
};

/// Reddit's API, its dumps, Apify's scraper, and tables made of those.
const REDDIT: Shape = Shape {
    marks: &["subreddit|subreddit_id|link_id|selftext|parsedId", "body|selftext"],
    places: &[
        (Field::Text, "body|selftext", Form::Markdown),
        (Field::LongText, "selftext", Form::Markdown),
        (Field::Title, "title", Form::Plain),
        (Field::Id, "comment_id|id", Form::Plain),
        (Field::Time, "created_utc|created_at|createdAt|timestamp|date|created", Form::Plain),
        (Field::Language, "lang|language", Form::Plain),
    ],
    replies: "replies",
    ..Shape::named("Reddit")
};
