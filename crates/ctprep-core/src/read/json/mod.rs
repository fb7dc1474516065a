//! JSON: `framing` finds where each record starts and ends, and `object` picks out the values that
//! matter. `meaning` says what Twitter and unknown sources mean by them; `described` reads the
//! shapes that have places of their own.

mod cursor;
mod described;
mod framing;
mod glance;
mod keys;
mod labels;
mod meaning;
mod object;
mod structure;
mod values;

use std::cell::{Cell, RefCell};

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType};

use cursor::Cursor;
use described::{PATTERNS, Pattern, Patterns};
pub(super) use framing::{Framing, Lines, Values, framing, is_list};
use keys::KeyOrder;
pub(super) use labels::label_key;
use object::{Meaning, Object, Stop};
use values::without_lone_surrogates;

use super::fields::Wanted;
use super::record::{Found, NOT_UTF8};
use crate::error::Result;

/// Parses the records of one block.
pub(super) struct Parser<'w> {
    wanted: &'w Wanted,
    patterns: &'static Patterns,
    /// The depth and shape of the latest described post, which the next most likely shares.
    latest: Cell<Option<(u8, &'static Pattern)>>,
    keys: RefCell<KeyOrder<Meaning>>,
}

impl<'w> Parser<'w> {
    pub fn new(wanted: &'w Wanted) -> Self {
        let keys = RefCell::new(KeyOrder::new());
        Self { wanted, patterns: &PATTERNS, latest: Cell::new(None), keys }
    }

    /// Calls `emit` with all that one record holds. A record that does not parse gives only that.
    pub fn parse(&self, record: &[u8], emit: &mut impl FnMut(Found) -> Result<()>) -> Result<()> {
        let record = record.strip_prefix("\u{feff}".as_bytes()).unwrap_or(record);
        // A collector that is given JSON as a string may encode it again.
        if record.trim_ascii_start().starts_with(b"\"") {
            let mended = without_lone_surrogates(record);
            let mut jiter = Jiter::new(mended.as_deref().unwrap_or(record));
            if let Ok(inner) = jiter.next_str().map(str::to_owned)
                && jiter.finish().is_ok()
            {
                let inner = inner.trim();
                let listed = inner.strip_prefix('[').and_then(|inner| inner.strip_suffix(']'));
                return self.parse_objects(listed.unwrap_or(inner).as_bytes(), emit);
            }
        }
        self.parse_objects(record, emit)
    }

    fn parse_objects(
        &self,
        record: &[u8],
        emit: &mut impl FnMut(Found) -> Result<()>,
    ) -> Result<()> {
        let mut rest = record;
        // Files that were joined without a line break leave two records on a line.
        while let Some(start) = rest.iter().position(|byte| !b" \t\r\n,".contains(byte)) {
            rest = &rest[start..];
            let mut jiter = Cursor::new(rest);
            match Object::parse_record(&mut jiter, self) {
                Ok(object) => meaning::explain(&object, self.wanted, emit)?,
                Err(Stop::Retweet) => return emit(Found::Retweet),
                Err(Stop::NotAnObject) => return emit(Found::Stray(NOT_AN_OBJECT.into())),
                Err(Stop::TooDeep) => return emit(Found::Stray(TOO_DEEP.into())),
                Err(Stop::Syntax(error)) => {
                    return match without_lone_surrogates(rest) {
                        Some(mended) => self.parse_objects(&mended, emit),
                        None => emit(unparsed(&error, record.len() - rest.len() + jiter.base)),
                    };
                }
            }
            rest = &rest[jiter.position()..];
        }
        Ok(())
    }
}

pub(super) const NOT_AN_OBJECT: &str = "not a JSON object";
const TOO_DEEP: &str = "the JSON is nested too deeply";

fn damaged(cause: String) -> Found<'static, 'static> {
    Found::Damaged(cause, "".into())
}

fn unparsed(error: &JiterError, offset: usize) -> Found<'static, 'static> {
    match &error.error_type {
        JiterErrorType::JsonError(JsonErrorType::InvalidUnicodeCodePoint) => {
            damaged(NOT_UTF8.into())
        }
        JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
            Found::Stray(TOO_DEEP.into())
        }
        kind => {
            Found::Stray(format!("not valid JSON: {kind}, at byte {}", offset + error.index + 1))
        }
    }
}
