//! What a parsed object is: a post, a page of posts, or a notice.

use std::borrow::Cow;
use std::collections::HashMap;

use jiter::Jiter;
use xxhash_rust::xxh3::xxh3_64;

use super::object::{Object, Relation, Tag};
use crate::error::Result;
use crate::read::block::{Found, NOT_UTF8, Values};
use crate::read::fields::{Field, PLAIN_ID, SELFTEXT, Wanted};

/// A page's retweeted posts, by their id.
type Originals<'o, 'a> = HashMap<&'a [u8], &'o Object<'a>>;

/// Calls `emit` for each post and delete notice in a record, or once if it has neither.
pub(super) fn explain(
    record: &Object,
    wanted: &Wanted,
    emit: &mut impl FnMut(Found) -> Result<()>,
) -> Result<()> {
    let included = record.related(Relation::Includes).flat_map(|i| i.related(Relation::Content));
    let originals = included.map(|post| (post.field(Field::Id), post)).collect();
    if walk(record, &originals, wanted, emit)? {
        return Ok(());
    }
    let is_known = record.is_notice || !record.tag(Tag::Repository).is_empty();
    emit(if is_known { Found::Notice } else { Found::Unknown })
}

/// Whether anything was emitted.
fn walk<'a>(
    object: &Object<'a>,
    originals: &Originals<'_, 'a>,
    wanted: &Wanted,
    emit: &mut impl FnMut(Found) -> Result<()>,
) -> Result<bool> {
    let found = if object.has_text() {
        Some(post(object, originals, wanted))
    } else if let Some(commit) = object.related(Relation::Commit).next() {
        bluesky(object.tag(Tag::Repository), commit, wanted)
    } else {
        deleted_id(object).map(|id| scalar(id).map_or(Found::Notice, Found::Delete))
    };
    if let Some(found) = found {
        return emit(found).map(|()| true);
    }
    let mut any = false;
    for content in object.related(Relation::Content) {
        any |= walk(content, originals, wanted, emit)?;
    }
    Ok(any)
}

impl<'a> Object<'a> {
    fn field(&self, field: Field) -> &'a [u8] {
        self.fields[field as usize]
    }

    fn tag(&self, tag: Tag) -> &'a [u8] {
        self.tags[tag as usize]
    }

    /// A notice may have a `message`, and a page a `text`, without being a post.
    fn has_text(&self) -> bool {
        let is_plain_name = self.ranks[Field::Text as usize] <= 5;
        !self.field(Field::Text).is_empty() && (is_plain_name || !self.is_notice)
    }

    fn full_text(&self) -> &'a [u8] {
        let extension = self.related(Relation::Extension).find(|inner| inner.has_text());
        extension.unwrap_or(self).field(Field::Text)
    }

    fn original(&self) -> Option<&Self> {
        let retweeted = |reference: &&Self| reference.tag(Tag::Type) == b"\"retweeted\"";
        let referenced = || self.related(Relation::Reference).find(retweeted);
        self.related(Relation::Original).next().or_else(referenced)
    }
}

/// The id in a notice of Twitter's streams or of its compliance jobs.
fn deleted_id<'a>(object: &Object<'a>) -> Option<&'a [u8]> {
    if object.tag(Tag::Operation) == b"\"delete\"" {
        return Some(object.field(Field::Id));
    }
    let mut named = object.related(Relation::Delete).flat_map(|d| d.related(Relation::Content));
    named.next().map(|post| post.field(Field::Id))
}

fn post<'a>(object: &Object<'a>, originals: &Originals<'_, 'a>, wanted: &Wanted) -> Found<'a> {
    let mut fields = object.fields;
    fields[Field::Text as usize] = object.full_text();
    if object.ranks[Field::Text as usize] != SELFTEXT {
        fields[Field::Title as usize] = b"";
    }
    if let Some(original) = object.original() {
        if wanted.skip_retweets {
            return Found::Retweet;
        }
        let id = original.field(Field::Id);
        fields[Field::Original as usize] = id;
        let whole = [Some(original), originals.get(id).copied()];
        if let Some(whole) = whole.into_iter().flatten().find(|post| post.has_text()) {
            fields[Field::Text as usize] = whole.full_text();
        }
    }
    if !matches!(fields[Field::Text as usize], [b'"', ..] | b"null" | b"NaN") {
        return super::damaged("the text is not a string".into());
    }
    let mut values = Values::default();
    for (value, json) in values.iter_mut().zip(fields) {
        match scalar(json) {
            Some(text) => *value = text,
            None => return super::damaged(NOT_UTF8.into()),
        }
    }
    if let [b'[', codes @ .., b']'] = fields[Field::Language as usize] {
        values[Field::Language as usize] =
            String::from_utf8_lossy(codes).replace(['"', ' '], "").into();
    }
    // Platforms that number their posts write the id as a string too, or say who posted it.
    let may_count_rows = object.ranks[Field::Id as usize] == PLAIN_ID
        && !fields[Field::Id as usize].starts_with(b"\"")
        && object.tag(Tag::Author).is_empty();
    Found::Post(values, may_count_rows)
}

/// A Jetstream event. A post's address holds its author's id, so only a hash of that is kept.
fn bluesky<'a>(repository: &[u8], commit: &Object<'a>, wanted: &Wanted) -> Option<Found<'a>> {
    if commit.tag(Tag::Collection) != b"\"app.bsky.feed.post\"" {
        return None;
    }
    let key = scalar(commit.tag(Tag::RecordKey))?;
    let id = format!("{key}-{:08x}", xxh3_64(&[repository, key.as_bytes()].concat()) >> 32).into();
    if commit.tag(Tag::Operation) == b"\"delete\"" {
        return Some(Found::Delete(id));
    }
    let record = commit.related(Relation::Content).find(|record| record.has_text())?;
    let mut found = post(record, &Originals::new(), wanted);
    if let Found::Post(values, _) = &mut found {
        values[Field::Id as usize] = id;
    }
    Some(found)
}

/// A string's contents, or a number or boolean as it is written, so that no id passes through a
/// float. Anything else is empty. `None` if it is not UTF-8.
fn scalar(json: &[u8]) -> Option<Cow<'_, str>> {
    Some(match json {
        [b'"', inner @ .., b'"'] if memchr::memchr(b'\\', inner).is_none() => {
            str::from_utf8(inner).ok()?.into()
        }
        [b'"', ..] => Jiter::new(json).next_str().ok()?.to_owned().into(),
        [] | [b'{' | b'[', ..] | b"null" | b"NaN" => "".into(),
        _ => str::from_utf8(json).ok()?.into(),
    })
}
