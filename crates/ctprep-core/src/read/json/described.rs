//! Reads an object by the paths of a [`Shape`], in one pass.

use std::sync::LazyLock;

use super::structure::Structure;
use super::values::{find_kept, follow, keep, scalar, set};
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
    filter: Filter,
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
    /// The key under which a wrapper has the record.
    within: Option<&'static str>,
    root: Node,
    marks: Vec<Vec<Test>>,
    places: PerField<Vec<(Test, Form)>>,
    only: Vec<Test>,
    deleted: Vec<Test>,
    owner: Vec<Test>,
    replies: Vec<Test>,
}

/// All patterns, and the keys that make the parser try each.
#[derive(Default)]
pub(super) struct Patterns {
    all: Vec<Pattern>,
    triggers: Vec<(&'static str, usize)>,
    filter: Filter,
}

pub(super) static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let mut patterns = Patterns::default();
    for shape in JSON {
        let wrapped = shape.wrapper.map(|(marks, key)| (marks, Some(key)));
        for (marks, within) in [(shape.marks[0], None)].into_iter().chain(wrapped) {
            for key in alternatives(marks) {
                patterns.filter.add(key);
                patterns.triggers.push((key, patterns.all.len()));
            }
            patterns.all.push(Pattern::new(shape, within));
        }
    }
    patterns
});

impl Patterns {
    /// The pattern that `key` suggests, and its number. Every key comes through here.
    pub fn suggested_by(&self, key: &[u8]) -> Option<(usize, &Pattern)> {
        if !self.filter.may_hold(key) {
            return None;
        }
        let &(_, number) = self.triggers.iter().find(|(trigger, _)| trigger.as_bytes() == key)?;
        Some((number, &self.all[number]))
    }
}

impl Pattern {
    /// Every path starts with the key `within`, if there is one.
    fn new(shape: &'static Shape, within: Option<&'static str>) -> Self {
        let (mut root, mut slots) = (Node::default(), 0);
        let mut test = |path: &'static str| {
            let (path, value) = path.split_once('=').map_or((path, None), |(p, v)| (p, Some(v)));
            let node = within.into_iter().chain(path.split('.')).fold(&mut root, |node, key| {
                let at =
                    node.children.iter().position(|child| child.key == key).unwrap_or_else(|| {
                        node.filter.add(key);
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
        Self { shape, within, root, marks, places, only, deleted, owner, replies }
    }

    /// The object that `json` starts with, if it is whole and has this shape.
    pub fn read<'a>(&'static self, json: &'a [u8]) -> Option<Described<'a>> {
        let (mut structure, mut slots) = (Structure::new(json), Slots::default());
        let (_, open) = structure.next()?;
        let close = self.root.capture(json, open, &mut structure, &mut slots)?;
        let is_marked = |mark: &Vec<Test>| mark.iter().any(|test| !slots[test.slot].is_empty());
        self.marks.iter().all(is_marked).then(|| Described {
            pattern: self,
            slots,
            whole: &json[..=close],
        })
    }
}

impl Node {
    /// Notes in `slots` the values that paths lead to, in the object that opens at `open`. Gives
    /// where it closes.
    fn capture<'a>(
        &self,
        json: &'a [u8],
        open: usize,
        structure: &mut Structure,
        slots: &mut Slots<'a>,
    ) -> Option<usize> {
        let mut before = open;
        loop {
            let colon = match structure.next()? {
                (b':', at) => at,
                (b'}', at) if before == open => return Some(at),
                _ => return None,
            };
            let [b'"', key @ .., b'"'] = json[before + 1..colon].trim_ascii() else { return None };
            let child = self.child(key);
            let (mut mark, mut at) = structure.next()?;
            if matches!(mark, b'{' | b'[') {
                match child.filter(|child| mark == b'{' && !child.children.is_empty()) {
                    Some(child) => child.capture(json, at, structure, slots)?,
                    None => structure.close(mark)?,
                };
                (mark, at) = structure.next()?;
            }
            if let Some(slot) = child.and_then(|child| child.slot) {
                slots[slot] = json[colon + 1..at].trim_ascii();
            }
            match mark {
                b',' => before = at,
                b'}' => return Some(at),
                _ => return None,
            }
        }
    }

    #[inline]
    fn child(&self, key: &[u8]) -> Option<&Self> {
        if !self.filter.may_hold(key) {
            return None;
        }
        self.children.iter().find(|child| child.key.as_bytes() == key)
    }
}

/// Rules out most keys without comparing them: for each length, a bit for each first byte.
#[derive(Default)]
struct Filter([u32; 32]);

impl Filter {
    fn add(&mut self, key: &str) {
        self.0[key.len() % 32] |= 1 << (key.as_bytes()[0] % 32);
    }

    #[inline]
    fn may_hold(&self, key: &[u8]) -> bool {
        key.first().is_some_and(|first| self.0[key.len() % 32] >> (first % 32) & 1 == 1)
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
            (Some(value), [b'[', ..]) => serde_json::from_slice::<Vec<String>>(json)
                .is_ok_and(|list| list.iter().any(|item| item == value)),
            (Some(_), _) => false,
            (None, _) => !matches!(json, b"null" | b"false" | b"\"\"" | b"NaN"),
        };
        passes.then_some(json)
    }

    fn first(&self, tests: &[Test]) -> Option<&'a [u8]> {
        tests.iter().find_map(|test| self.get(test))
    }

    pub fn length(&self) -> usize {
        self.whole.len()
    }

    /// The JSON of the posts inside it.
    pub fn replies(&self) -> Option<&'a [u8]> {
        self.first(&self.pattern.replies)
    }

    pub fn explain(
        &self,
        wrappers: &[Option<&'a [u8]>],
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
                Choice::Usual if places.is_empty() => continue,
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
        if !wanted.kept.is_empty() {
            let mut kept = find_kept(self.whole, &wanted.kept, wrappers);
            if let Some(record) = self.pattern.within.and_then(|key| follow(self.whole, key)) {
                kept = find_kept(record, &wanted.kept, &kept);
            }
            if let Err(cause) = keep(&mut values, &kept) {
                return emit(super::damaged(cause.into()));
            }
        }
        emit(if has_text { Found::Post(&mut values) } else { Found::Unknown })
    }
}
