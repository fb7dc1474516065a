//! One pass over a JSON object that notes where the wanted values are and builds none of them.

use jiter::{JiterError, Peek};

use super::Parser;
use super::cursor::Cursor;
use super::described::{Described, Pattern};
use super::keys::Place;
use super::values::{follow, raw};
use crate::read::fields::{Field, Name, PerField, Rank, Wanted};
use crate::read::shapes::Shape;

/// The most objects around a post. Within values that we skip, jiter allows 200 more levels.
const MAX_DEPTH: u8 = 16;

/// The rank of `data` as a name for the text.
const DATA: Rank = 8;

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
    /// Like `Content`, under a key that a post may have too.
    List,
}

impl Relation {
    fn holds_posts(self) -> bool {
        matches!(self, Self::Content | Self::List)
    }
}

/// A key that holds no field of the post but says what the record is.
#[derive(Clone, Copy)]
pub(super) enum Tag {
    Type,
    Operation,
    Author,
}

#[derive(Clone, Copy)]
enum Key {
    Field(Field, Rank),
    Tag(Tag),
    Notice,
    Other,
}

/// What a key says of its value, and the pattern that it suggests with that one's number.
#[derive(Clone, Copy)]
pub(super) struct Meaning {
    key: Key,
    relation: Option<Relation>,
    suggested: Option<(usize, &'static Pattern)>,
}

/// An object's values of interest, still as JSON. One that is missing is empty.
#[derive(Default)]
pub(super) struct Object<'a> {
    /// All of it, unless it is `described`.
    pub whole: &'a [u8],
    pub fields: PerField<&'a [u8]>,
    pub ranks: PerField<Rank>,
    pub tags: [&'a [u8]; 3],
    /// The key of each field, with the punctuation around it.
    pub keys: PerField<&'a [u8]>,
    /// The shape that its keys suggest, among those read by the usual names.
    pub shape: Option<&'static Shape>,
    /// In place of the fields, if it has a shape with places of its own.
    pub described: Option<Box<Described<'a>>>,
    pub inner: Vec<(Relation, Object<'a>)>,
    /// It has a key that marks a known kind of message.
    pub is_notice: bool,
}

fn classify(key: &[u8], wanted: &Wanted) -> (Key, Option<Relation>) {
    let name = Name::new(key);
    let relation = match name.as_bytes() {
        // doccano once had its text here.
        b"data" if wanted.is_usual(Field::Text) => {
            return (Key::Field(Field::Text, DATA), Some(Relation::Content));
        }
        b"items" | b"messages" | b"feed" | b"posts" => Relation::Content,
        b"post" | b"comments" | b"payload" | b"thread" | b"list" | b"cards" | b"cardgroup"
        | b"mblog" | b"weibo" | b"chats" | b"hits" | b"ordereditems" => Relation::List,
        b"data" | b"statuses" | b"results" | b"children" | b"tweets" | b"tweet" | b"record" => {
            Relation::Content
        }
        b"extendedtweet" | b"notetweet" | b"notepost" => Relation::Extension,
        b"retweetedstatus" | b"retweetedtweet" => Relation::Original,
        b"referencedtweets" | b"referencedposts" => Relation::Reference,
        b"includes" if !wanted.skip_retweets => Relation::Includes,
        b"delete" => Relation::Delete,
        b"type" => return (Key::Tag(Tag::Type), None),
        b"operation" | b"action" => return (Key::Tag(Tag::Operation), None),
        b"user" => return (Key::Tag(Tag::Author), None),
        b"limit" | b"scrubgeo" | b"statuswithheld" | b"userwithheld" | b"disconnect"
        | b"warning" | b"event" | b"friends" | b"info" | b"errors" | b"meta"
        | b"searchmetadata" | b"followerscount" | b"did" | b"pageinfo" | b"cursor" | b"level"
        | b"levelname" => return (Key::Notice, None),
        _ => {
            return (wanted.usual(&name).map_or(Key::Other, |(f, rank)| Key::Field(f, rank)), None);
        }
    };
    (
        wanted.usual(&name).map_or(Key::Other, |(field, rank)| Key::Field(field, rank)),
        Some(relation),
    )
}

/// Reads the next key of an object, or its end. `place` becomes `None` where no key is expected.
#[inline(always)]
fn next_key(
    jiter: &mut Cursor,
    parser: &Parser,
    role: Relation,
    is_first: bool,
    place: &mut Option<Place>,
) -> Result<Option<Meaning>, JiterError> {
    let (start, mut keys) = (jiter.position(), parser.keys.borrow_mut());
    if let Some((length, meaning, next)) = place.and_then(|at| keys.expected(at, jiter.rest(start)))
    {
        jiter.jump(start + length);
        *place = Some(next);
        return Ok(Some(meaning));
    }
    let name = if is_first { jiter.next_object_bytes() } else { jiter.next_key_bytes() };
    let ((key, relation), suggested) = match (role, name?) {
        (_, None) => return Ok(None),
        // Elasticsearch's wrapper, which only its underscore tells from a tweet's `source`.
        (_, Some(b"_source")) | (Relation::Delete, Some(b"status")) => {
            ((Key::Other, Some(Relation::Content)), None)
        }
        (_, Some(name)) => (classify(name, parser.wanted), parser.patterns.suggested_by(name)),
    };
    let meaning = Meaning { key, relation, suggested };
    let length = jiter.position() - start;
    *place = place.and_then(|at| keys.learn(at, jiter.rest(start), length, meaning));
    Ok(Some(meaning))
}

impl<'a> Object<'a> {
    pub fn parse_record(jiter: &mut Cursor<'a>, parser: &Parser) -> Result<Self, Stop> {
        if jiter.peek()? != Peek::Object {
            return Err(Stop::NotAnObject);
        }
        Self::parse(jiter, parser, Relation::Content, 0)
    }

    /// The next value, which `peek` has shown to be an object.
    fn parse(
        jiter: &mut Cursor<'a>,
        parser: &Parser,
        role: Relation,
        depth: u8,
    ) -> Result<Self, Stop> {
        if depth > MAX_DEPTH {
            return Err(Stop::TooDeep);
        }
        let (wanted, start) = (parser.wanted, jiter.position());
        if let Some((_, pattern)) = parser.latest.get().filter(|&(at, _)| at == depth) {
            if let Some(object) = Self::parse_as(pattern, jiter, start, parser)? {
                return Ok(object);
            }
            parser.latest.set(None);
        }
        let may_stop = depth == 0 && wanted.skip_retweets;
        let (mut object, mut tried, mut key_start) = (Self::default(), 0_u64, start);
        // In a delete notice, `status` means something else than elsewhere.
        let mut place = (role != Relation::Delete).then(|| Place::start(role as usize));
        while let Some(Meaning { key, relation, suggested }) =
            next_key(jiter, parser, role, key_start == start, &mut place)?
        {
            match suggested {
                Some((_, pattern)) if pattern.shape.places.is_empty() => {
                    object.shape = object.shape.or(Some(pattern.shape));
                }
                Some((number, pattern)) if tried >> number & 1 == 0 && role.holds_posts() => {
                    tried |= 1 << number;
                    if let Some(object) = Self::parse_as(pattern, jiter, start, parser)? {
                        parser.latest.set(Some((depth, pattern)));
                        return Ok(object);
                    }
                }
                _ => {}
            }
            let written_key = jiter.since(key_start);
            match (jiter.peek()?, relation, key) {
                (Peek::Object, Some(Relation::Original), _) if may_stop => {
                    return Err(Stop::Retweet);
                }
                (Peek::Object, Some(relation), _) => {
                    object.inner.push((relation, Self::parse(jiter, parser, relation, depth + 1)?));
                }
                (Peek::Array, Some(relation), _) => {
                    object.parse_array(jiter, parser, relation, depth)?
                }
                // A key that may hold posts, such as `data`, holds a text only as a string.
                (peek, Some(_), Key::Field(Field::Text, DATA)) if peek != Peek::String => {
                    jiter.known_skip(peek)?;
                }
                (peek, _, Key::Field(field, rank)) => {
                    let value = raw(jiter, peek)?;
                    if may_stop && field == Field::Text && value.starts_with(b"\"RT @") {
                        return Err(Stop::Retweet);
                    }
                    object.offer(field, rank, written_key, value);
                }
                (peek, _, Key::Tag(tag)) => {
                    let value_start = jiter.position();
                    jiter.skip(peek)?;
                    object.tags[tag as usize] = jiter.since(value_start);
                }
                (peek, _, key) => {
                    object.is_notice |= matches!(key, Key::Notice);
                    jiter.skip(peek)?;
                }
            }
            key_start = jiter.position();
        }
        object.whole = jiter.since(start);
        for (field, path) in wanted.named() {
            if let Some(value) = follow(object.whole, path) {
                object.offer(field, 0, b"", value);
            }
        }
        Ok(object)
    }

    /// The object at `start`, if it has the shape of `pattern`. The parser is then past it.
    fn parse_as(
        pattern: &'static Pattern,
        jiter: &mut Cursor<'a>,
        start: usize,
        parser: &Parser,
    ) -> Result<Option<Self>, Stop> {
        let Some(described) = pattern.read(jiter.rest(start)) else { return Ok(None) };
        jiter.jump(start + described.length());
        let mut object = Self::default();
        // The depth of replies, which is often more than a wrapper's, is bounded already.
        let mut replies = Cursor::new(described.replies().unwrap_or(b"0"));
        match replies.peek()? {
            Peek::Object => {
                let page = Self::parse(&mut replies, parser, Relation::List, 1)?;
                object.inner.push((Relation::List, page));
            }
            Peek::Array => object.parse_array(&mut replies, parser, Relation::List, 1)?,
            _ => {}
        }
        object.described = Some(Box::new(described));
        Ok(Some(object))
    }

    fn parse_array(
        &mut self,
        jiter: &mut Cursor<'a>,
        parser: &Parser,
        relation: Relation,
        depth: u8,
    ) -> Result<(), Stop> {
        self.is_notice |= relation == Relation::Content;
        let mut next = jiter.known_array()?;
        while let Some(peek) = next {
            match peek {
                Peek::Object => {
                    self.inner.push((relation, Self::parse(jiter, parser, relation, depth + 1)?))
                }
                _ => jiter.known_skip(peek)?,
            }
            next = jiter.array_step()?;
        }
        Ok(())
    }

    /// Takes `value` unless the field has a better one. Any value is better than null.
    fn offer(&mut self, field: Field, rank: Rank, key: &'a [u8], value: &'a [u8]) {
        let (slot, held) = (&mut self.fields[field as usize], &mut self.ranks[field as usize]);
        let rank = if value == b"null" { Rank::MAX } else { rank };
        if slot.is_empty() || rank < *held {
            (*slot, *held, self.keys[field as usize]) = (value, rank, key);
        }
    }

    /// The objects in it that may be posts or hold some.
    pub fn contents(&self) -> impl Iterator<Item = &Self> {
        self.inner.iter().filter(|(relation, _)| relation.holds_posts()).map(|(_, object)| object)
    }

    pub fn related(&self, relation: Relation) -> impl Iterator<Item = &Self> {
        self.inner.iter().filter(move |(r, _)| *r == relation).map(|(_, object)| object)
    }
}
