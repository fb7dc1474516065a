//! One pass over a JSON object that notes where the wanted values are and builds none of them.

use jiter::{Jiter, JiterError, Peek};

use crate::read::fields::{Field, Name, PerField, Rank, Wanted};

/// The most objects around a post. Within values that we skip, jiter allows 200 more levels.
const MAX_DEPTH: u8 = 16;

/// Why a record was not parsed to its end.
pub(super) enum Stop {
    /// It is a retweet that nobody wants. Most of an archive ends here, after a few fields.
    Retweet,
    NotAnObject,
    TooDeep,
    Syntax(JiterError),
}

impl From<JiterError> for Stop {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

/// How an object inside another relates to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    /// A wrapper or a page around posts.
    Content,
    /// The untruncated text.
    Extension,
    /// The post that was retweeted.
    Original,
    /// v2: a post that was retweeted, quoted or answered; its `type` says which.
    Reference,
    /// v2: what a page's posts refer to.
    Includes,
    Delete,
    /// Bluesky: a change to a repository.
    Commit,
}

/// A key that holds no field of the post but says what the record is.
#[derive(Clone, Copy)]
pub(super) enum Tag {
    Type,
    Operation,
    Collection,
    RecordKey,
    Repository,
    Author,
}

enum Key {
    Field(Field, Rank),
    Tag(Tag),
    Notice,
    Other,
}

/// An object's values of interest, still as JSON. One that is missing is empty.
#[derive(Default)]
pub(super) struct Object<'a> {
    pub fields: PerField<&'a [u8]>,
    pub ranks: PerField<Rank>,
    pub tags: [&'a [u8]; 6],
    pub inner: Vec<(Relation, Object<'a>)>,
    /// It has a key that marks a known kind of message.
    pub is_notice: bool,
}

fn classify(key: &[u8], wanted: &Wanted) -> (Key, Option<Relation>) {
    let name = Name::new(key);
    let relation = match name.as_bytes() {
        b"data" | b"statuses" | b"results" | b"children" | b"tweets" | b"tweet" | b"record" => {
            Relation::Content
        }
        b"extendedtweet" | b"notetweet" => Relation::Extension,
        b"retweetedstatus" | b"retweetedtweet" => Relation::Original,
        b"referencedtweets" => Relation::Reference,
        b"includes" if !wanted.skip_retweets => Relation::Includes,
        b"delete" => Relation::Delete,
        b"commit" => Relation::Commit,
        b"type" => return (Key::Tag(Tag::Type), None),
        b"operation" | b"action" => return (Key::Tag(Tag::Operation), None),
        b"collection" => return (Key::Tag(Tag::Collection), None),
        b"rkey" => return (Key::Tag(Tag::RecordKey), None),
        b"user" => return (Key::Tag(Tag::Author), None),
        b"did" => return (Key::Tag(Tag::Repository), None),
        b"limit" | b"scrubgeo" | b"statuswithheld" | b"userwithheld" | b"disconnect"
        | b"warning" | b"event" | b"friends" | b"info" | b"errors" | b"meta"
        | b"searchmetadata" | b"followerscount" => return (Key::Notice, None),
        _ => {
            return (wanted.usual(&name).map_or(Key::Other, |(f, rank)| Key::Field(f, rank)), None);
        }
    };
    (
        wanted.usual(&name).map_or(Key::Other, |(field, rank)| Key::Field(field, rank)),
        Some(relation),
    )
}

/// The next value as it is written.
fn raw<'a>(jiter: &mut Jiter<'a>, peek: Peek) -> Result<&'a [u8], JiterError> {
    let start = jiter.current_index();
    jiter.known_skip(peek)?;
    Ok(jiter.slice_to_current(start))
}

impl<'a> Object<'a> {
    pub fn parse_record(jiter: &mut Jiter<'a>, wanted: &Wanted) -> Result<Self, Stop> {
        if jiter.peek()? != Peek::Object {
            return Err(Stop::NotAnObject);
        }
        Self::parse(jiter, wanted, Relation::Content, 0)
    }

    /// The next value, which `peek` has shown to be an object.
    fn parse(
        jiter: &mut Jiter<'a>,
        wanted: &Wanted,
        role: Relation,
        depth: u8,
    ) -> Result<Self, Stop> {
        if depth > MAX_DEPTH {
            return Err(Stop::TooDeep);
        }
        let start = jiter.current_index();
        let may_stop = depth == 0 && wanted.skip_retweets;
        let mut object = Self::default();
        let read = |key: &[u8]| match (role, key) {
            (Relation::Delete, b"status") => (Key::Other, Some(Relation::Content)),
            _ => classify(key, wanted),
        };
        let mut next = jiter.next_object_bytes()?.map(read);
        while let Some((key, relation)) = next {
            match (jiter.peek()?, relation, key) {
                (Peek::Object, Some(Relation::Original), _) if may_stop => {
                    return Err(Stop::Retweet);
                }
                (Peek::Object, Some(relation), _) => {
                    object.inner.push((relation, Self::parse(jiter, wanted, relation, depth + 1)?));
                }
                (Peek::Array, Some(relation), _) => {
                    object.parse_array(jiter, wanted, relation, depth)?
                }
                (peek, _, Key::Field(field, rank)) => {
                    let value = raw(jiter, peek)?;
                    if may_stop && field == Field::Text && value.starts_with(b"\"RT @") {
                        return Err(Stop::Retweet);
                    }
                    object.offer(field, rank, value);
                }
                (peek, _, Key::Tag(tag)) => object.tags[tag as usize] = raw(jiter, peek)?,
                (peek, _, key) => {
                    object.is_notice |= matches!(key, Key::Notice);
                    jiter.known_skip(peek)?;
                }
            }
            next = jiter.next_key_bytes()?.map(read);
        }
        for (field, path) in wanted.named() {
            if let Some(value) = follow(jiter.slice_to_current(start), path) {
                object.offer(field, 0, value);
            }
        }
        Ok(object)
    }

    fn parse_array(
        &mut self,
        jiter: &mut Jiter<'a>,
        wanted: &Wanted,
        relation: Relation,
        depth: u8,
    ) -> Result<(), Stop> {
        self.is_notice |= relation == Relation::Content;
        let mut next = jiter.known_array()?;
        while let Some(peek) = next {
            match peek {
                Peek::Object => {
                    self.inner.push((relation, Self::parse(jiter, wanted, relation, depth + 1)?))
                }
                _ => jiter.known_skip(peek)?,
            }
            next = jiter.array_step()?;
        }
        Ok(())
    }

    /// Takes `value` unless the field has a better one. Any value is better than null.
    fn offer(&mut self, field: Field, rank: Rank, value: &'a [u8]) {
        let (slot, held) = (&mut self.fields[field as usize], &mut self.ranks[field as usize]);
        let rank = if value == b"null" { Rank::MAX } else { rank };
        if slot.is_empty() || rank < *held {
            (*slot, *held) = (value, rank);
        }
    }

    pub fn related(&self, relation: Relation) -> impl Iterator<Item = &Self> {
        self.inner.iter().filter(move |(r, _)| *r == relation).map(|(_, object)| object)
    }
}

/// The value at a dotted path, in which a number picks from an array. A key may itself hold dots.
fn follow<'a>(json: &'a [u8], path: &str) -> Option<&'a [u8]> {
    let mut jiter = Jiter::new(json).with_allow_inf_nan();
    let rest_after = |key: &str| {
        let rest = path.get(key.len()..).filter(|_| path[..key.len()].eq_ignore_ascii_case(key))?;
        if rest.is_empty() { Some(None) } else { rest.strip_prefix('.').map(Some) }
    };
    let is_array = jiter.peek().ok()? == Peek::Array;
    for index in 0_usize.. {
        let rest = match (is_array, index) {
            (true, 0) => jiter.known_array().ok()?.map(|_| rest_after("0")),
            (true, _) => jiter.array_step().ok()?.map(|_| rest_after(&index.to_string())),
            (false, 0) => jiter.next_object().ok()?.map(rest_after),
            (false, _) => jiter.next_key().ok()?.map(rest_after),
        }?;
        let peek = jiter.peek().ok()?;
        let value = raw(&mut jiter, peek).ok()?;
        if let Some(found) =
            rest.and_then(|rest| rest.map_or(Some(value), |rest| follow(value, rest)))
        {
            return Some(found);
        }
    }
    None
}
