//! A parser that can jump over what was read in another way.

use std::ops::{Deref, DerefMut};

use jiter::{Jiter, JiterError, Peek};

use super::structure::nested_length;

pub(super) struct Cursor<'a> {
    record: &'a [u8],
    /// Where in the record `jiter` started.
    pub base: usize,
    jiter: Jiter<'a>,
}

impl<'a> Cursor<'a> {
    pub fn new(record: &'a [u8]) -> Self {
        Self { record, base: 0, jiter: Jiter::new(record).with_allow_inf_nan() }
    }

    pub fn position(&self) -> usize {
        self.base + self.jiter.current_index()
    }

    /// The record from `start` to here.
    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.record[start..self.position()]
    }

    /// The record from `start` to its end.
    pub fn rest(&self, start: usize) -> &'a [u8] {
        &self.record[start..]
    }

    /// Passes the next value. Most of a tweet's bytes are in objects that nobody wants, and their
    /// brackets are enough to find their end. Where those do not pair up, jiter says why.
    #[inline]
    pub fn skip(&mut self, peek: Peek) -> Result<(), JiterError> {
        let start = self.position();
        let length = match self.rest(start) {
            [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => Some(4),
            [b'f', b'a', b'l', b's', b'e', ..] => Some(5),
            nested @ [b'{' | b'[', ..] => nested_length(nested),
            _ => None,
        };
        let Some(length) = length else { return self.jiter.known_skip(peek) };
        self.jump(start + length);
        Ok(())
    }

    #[inline]
    pub fn jump(&mut self, to: usize) {
        (self.base, self.jiter) = (to, Jiter::new(&self.record[to..]).with_allow_inf_nan());
    }
}

impl<'a> Deref for Cursor<'a> {
    type Target = Jiter<'a>;

    fn deref(&self) -> &Jiter<'a> {
        &self.jiter
    }
}

impl DerefMut for Cursor<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.jiter
    }
}
