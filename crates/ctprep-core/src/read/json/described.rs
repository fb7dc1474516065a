//! Reads an object by the paths of a [`Shape`], in one pass.

use std::sync::LazyLock;

use jiter::{Jiter, JiterError, Peek};

use super::values::{follow, scalar, set};
use crate::error::Result;
use crate::read::fields::{Choice, Field, PerField, Wanted};
use crate::read::forms::{Form, owned_id};
use crate::read::record::{Found, Values};
use crate::read::shapes::{JSON, Shape, alternatives};

/// The most paths in a shape.
const SLOTS: usize = 24;

/// The value at each path, still as JSON. One that is missing is empty.
type Slots<'a> = [&'a [u8]; SLOTS];

/// A key that some path goes through.
#[derive(Default)]
struct Node {
    key: &'static str,
    slot: Option<usize>,
    children: Vec<Node>,
}

/// A path, and the value that it must have if it names one.
#[derive(Clone, Copy)]
struct Test {
    path: &'static str,
    slot: usize,
    value: Option<&'static str>,
}

/// A shape, ready to apply.
pub(super) struct Pattern {
    pub shape: &'static Shape,
    root: Node,
    marks: Vec<Vec<Test>>,
    places: PerField<Vec<(Test, Form)>>,
    only: Vec<Test>,
    deleted: Vec<Test>,
    owner: Vec<Test>,
    replies: Vec<Test>,
}

/// All patterns, and the keys that make the parser try each.
pub(super) struct Patterns {
    all: Vec<Pattern>,
    triggers: Vec<(&'static [u8], usize)>,
    /// For each length of key, a bit for each first byte that a trigger has.
    filter: [u64; 32],
}

pub(super) static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let triggers = JSON.iter().enumerate().flat_map(|(number, shape)| {
        alternatives(shape.marks[0]).map(move |key| (key.as_bytes(), number))
    });
    let (triggers, mut filter): (Vec<_>, _) = (triggers.collect(), [0; 32]);
    triggers.iter().for_each(|(key, _)| filter[key.len() % 32] |= 1 << (key[0] % 64));
    Patterns { all: JSON.iter().map(Pattern::new).collect(), triggers, filter }
});

impl Patterns {
    /// The pattern that `key` suggests, and its number. Every key comes through here.
    pub fn suggested_by(&self, key: &[u8]) -> Option<(usize, &Pattern)> {
        if self.filter[key.len() % 32] >> (key.first()? % 64) & 1 == 0 {
            return None;
        }
        let &(_, number) = self.triggers.iter().find(|(trigger, _)| *trigger == key)?;
        Some((number, &self.all[number]))
    }
}

impl Pattern {
    fn new(shape: &'static Shape) -> Self {
        let (mut root, mut slots) = (Node::default(), 0);
        let mut test = |path: &'static str| {
            let (path, value) = path.split_once('=').map_or((path, None), |(p, v)| (p, Some(v)));
            let node = path.split('.').fold(&mut root, |node, key| {
                let at =
                    node.children.iter().position(|child| child.key == key).unwrap_or_else(|| {
                        node.children.push(Node { key, ..Node::default() });
                        node.children.len() - 1
                    });
                &mut node.children[at]
            });
            let slot = *node.slot.get_or_insert(slots);
            slots = slots.max(slot + 1);
            assert!(slots <= SLOTS, "{} has too many paths", shape.name);
            Test { path, slot, value }
        };
        let places = Field::ALL
            .map(|field| shape.places_of(field).map(|(path, form)| (test(path), form)).collect());
        let mut tests = |paths| alternatives(paths).map(&mut test).collect::<Vec<_>>();
        let marks = shape.marks.iter().map(|&mark| tests(mark)).collect();
        let [only, deleted, owner, replies] =
            [shape.only, shape.deleted, shape.owner, shape.replies].map(tests);
        Self { shape, root, marks, places, only, deleted, owner, replies }
    }

    /// Reads the object at `jiter`, and moves past it, if it has this shape.
    pub fn read<'a>(
        &'static self,
        jiter: &mut Jiter<'a>,
    ) -> std::result::Result<Option<Described<'a>>, JiterError> {
        let (mut trial, mut slots) = (jiter.clone(), Slots::default());
        let whole = self.root.capture(&mut trial, Peek::Object, &mut slots)?;
        let is_marked = |mark: &Vec<Test>| mark.iter().any(|test| !slots[test.slot].is_empty());
        if !self.marks.iter().all(is_marked) {
            return Ok(None);
        }
        *jiter = trial;
        Ok(Some(Described { pattern: self, slots, whole }))
    }
}

impl Node {
    /// Takes the next value, and notes in `slots` the parts of it that paths lead to.
    fn capture<'a>(
        &self,
        jiter: &mut Jiter<'a>,
        peek: Peek,
        slots: &mut Slots<'a>,
    ) -> std::result::Result<&'a [u8], JiterError> {
        let start = jiter.current_index();
        if peek == Peek::Object && !self.children.is_empty() {
            let find = |key: &[u8]| self.children.iter().find(|child| child.key.as_bytes() == key);
            let mut next = jiter.next_object_bytes()?.map(find);
            while let Some(child) = next {
                let peek = jiter.peek()?;
                match child {
                    Some(child) => drop(child.capture(jiter, peek, slots)?),
                    None => jiter.known_skip(peek)?,
                }
                next = jiter.next_key_bytes()?.map(find);
            }
        } else {
            jiter.known_skip(peek)?;
        }
        let value = jiter.slice_to_current(start);
        if let Some(slot) = self.slot {
            slots[slot] = value;
        }
        Ok(value)
    }
}

/// An object of a known shape.
pub(super) struct Described<'a> {
    pattern: &'static Pattern,
    slots: Slots<'a>,
    whole: &'a [u8],
}

impl<'a> Described<'a> {
    /// The value at a path, if it passes the test. Null, false and `""` are no values.
    fn get(&self, test: &Test) -> Option<&'a [u8]> {
        let json = self.slots[test.slot];
        let passes = match (test.value, json) {
            (_, []) => false,
            (Some("*"), _) => true,
            (Some(value), [b'"', inner @ .., b'"']) => inner == value.as_bytes(),
            (Some(_), _) => false,
            (None, _) => !matches!(json, b"null" | b"false" | b"\"\"" | b"NaN"),
        };
        passes.then_some(json)
    }

    fn first(&self, tests: &[Test]) -> Option<&'a [u8]> {
        tests.iter().find_map(|test| self.get(test))
    }

    /// The JSON of the posts inside it.
    pub fn replies(&self) -> Option<&'a [u8]> {
        self.first(&self.pattern.replies)
    }

    pub fn explain(
        &self,
        wanted: &Wanted,
        emit: &mut impl FnMut(Found) -> Result<()>,
    ) -> Result<()> {
        let Pattern { shape, places, only, deleted, owner, .. } = self.pattern;
        if !only.is_empty() && self.first(only).is_none() {
            return emit(Found::Notice);
        }
        let mut values = Values::new(shape);
        let mut has_text = false;
        for (field, places) in Field::ALL.into_iter().zip(places) {
            let named = match wanted.choice(field) {
                Choice::Nowhere => continue,
                Choice::Usual => None,
                Choice::Named(path) => Some(path.as_str()),
            };
            // A user who names one of the shape's own places has it read in the shape's way.
            let is_meant = |test: &Test| named.is_none_or(|path| test.path.ends_with(path));
            let mut meant = places.iter().filter(|(test, _)| is_meant(test));
            has_text |=
                field == Field::Text && meant.clone().any(|(t, _)| !self.slots[t.slot].is_empty());
            let own = meant.find_map(|(test, form)| Some((self.get(test)?, test.path, *form)));
            let other = || Some((follow(self.whole, named?)?, "", Form::Plain));
            let Some((json, path, form)) = own.or_else(other) else { continue };
            has_text |= field == Field::Text;
            let json = if field == Field::Retweet && named.is_none() { b"true" } else { json };
            if let Err(cause) = set(&mut values, field, json, form) {
                return emit(super::damaged(cause.into()));
            }
            values.names[field as usize] = path.as_bytes();
        }
        // Where a flag marks retweets, the original's place has another use in other posts.
        if !places[Field::Retweet as usize].is_empty()
            && values.cells[Field::Retweet as usize].is_empty()
        {
            (values.cells[Field::Original as usize], values.names[Field::Original as usize]) =
                Default::default();
        }
        let id = &mut values.cells[Field::Id as usize];
        if let Some(owner) = self.first(owner).and_then(scalar).filter(|_| !id.is_empty()) {
            *id = owned_id(&owner, id).into();
        }
        if self.first(deleted).is_some() {
            values.forms[Field::Id as usize].undo(id);
            return emit(Found::Delete(std::mem::take(id)));
        }
        emit(if has_text { Found::Post(&mut values) } else { Found::Unknown })
    }
}
