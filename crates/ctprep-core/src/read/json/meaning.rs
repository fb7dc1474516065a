//! What a parsed object is: a post, a page of posts, or a notice.

use std::collections::HashMap;

use super::object::{Object, Relation, Tag};
use super::values::{find_kept, keep, scalar, set};
use crate::error::Result;
use crate::read::fields::{Field, PLAIN_ID, Wanted};
use crate::read::forms::Form;
use crate::read::record::{Found, Values};
use crate::read::shapes::Shape;

/// Objects of no known exporter.
static OTHER: Shape = Shape::named("JSON");

/// A page's retweeted posts, by their id.
type Originals<'o, 'a> = HashMap<&'a [u8], &'o Object<'a>>;

/// Calls `emit` for each post and delete notice in a record, or once if it has neither.
pub(super) fn explain(
    record: &Object,
    wanted: &Wanted,
    emit: &mut impl FnMut(Found) -> Result<()>,
) -> Result<()> {
    let included = record.related(Relation::Includes).flat_map(Object::contents);
    let originals = included.map(|post| (post.field(Field::Id), post)).collect();
    if walk(record, &originals, &[], wanted, emit)? {
        return Ok(());
    }
    emit(if record.is_notice { Found::Notice } else { Found::Unknown })
}

/// Whether anything was emitted. `wrappers` has the kept values of the objects around this one,
/// other than posts: a reply must not take those of the post that it answers.
fn walk<'a>(
    object: &Object<'a>,
    originals: &Originals<'_, 'a>,
    wrappers: &[Option<&'a [u8]>],
    wanted: &Wanted,
    emit: &mut impl FnMut(Found) -> Result<()>,
) -> Result<bool> {
    let (mut any, kept) = (false, find_kept(object.whole, &wanted.kept, wrappers));
    if let Some(described) = &object.described {
        described.explain(wrappers, wanted, emit)?;
        any = true;
    } else if object.has_text() {
        return post(object, originals, &kept, wanted, emit).map(|()| true);
    } else if let Some(id) = deleted_id(object) {
        return emit(scalar(id).map_or(Found::Notice, Found::Delete)).map(|()| true);
    }
    for content in object.contents() {
        any |= walk(content, originals, &kept, wanted, emit)?;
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

    /// The object that has the whole text: this one, or its extension.
    fn full(&self) -> &Self {
        self.related(Relation::Extension).find(|inner| inner.has_text()).unwrap_or(self)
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

fn post<'a>(
    object: &Object<'a>,
    originals: &Originals<'_, 'a>,
    kept: &[Option<&'a [u8]>],
    wanted: &Wanted,
    emit: &mut impl FnMut(Found) -> Result<()>,
) -> Result<()> {
    let (mut fields, mut texted) = (object.fields, object.full());
    if let Some(original) = object.original() {
        if wanted.skip_retweets {
            return emit(Found::Retweet);
        }
        let id = original.field(Field::Id);
        fields[Field::Original as usize] = id;
        let whole = [Some(original), originals.get(id).copied()];
        texted =
            whole.into_iter().flatten().find(|post| post.has_text()).map_or(texted, Object::full);
    }
    let mut values = Values::new(object.shape.unwrap_or(&OTHER));
    values.names = object.keys;
    fields[Field::Text as usize] = texted.field(Field::Text);
    values.names[Field::Text as usize] = texted.keys[Field::Text as usize];
    // Only Reddit's titles are part of a post.
    (fields[Field::Title as usize], values.names[Field::Title as usize]) = (b"", b"");
    // Platforms that number their posts write the id as a string too, or say who posted it.
    let may_count_rows = object.ranks[Field::Id as usize] == PLAIN_ID
        && !fields[Field::Id as usize].starts_with(b"\"")
        && object.tag(Tag::Author).is_empty();
    for (field, json) in Field::ALL.into_iter().zip(fields).filter(|(_, json)| !json.is_empty()) {
        let form = match field {
            Field::Text if object.shape.is_none() => Form::Guessed,
            Field::Id if may_count_rows => Form::Counted,
            _ => Form::Plain,
        };
        if let Err(cause) = set(&mut values, field, json, form) {
            return emit(super::damaged(cause.into()));
        }
    }
    if let Err(cause) = keep(&mut values, kept) {
        return emit(super::damaged(cause.into()));
    }
    emit(Found::Post(&mut values))
}
