//! JSON: `framing` finds where each record starts and ends, `object` picks out the values that
//! matter, and `meaning` says what the platforms mean by them.

mod framing;
mod labels;
mod meaning;
mod object;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType};

pub(super) use framing::{Framing, Lines, Values, framing};
pub(super) use labels::label_key;
use object::{Object, Stop};

use super::block::{Found, NOT_UTF8};
use super::fields::Wanted;
use crate::error::Result;

/// Calls `emit` with all that one record holds. A record that does not parse gives only that.
pub(super) fn parse(
    record: &[u8],
    wanted: &Wanted,
    emit: &mut impl FnMut(Found) -> Result<()>,
) -> Result<()> {
    let mut rest = record.strip_prefix("\u{feff}".as_bytes()).unwrap_or(record);
    // Files that were joined without a line break leave two records on a line.
    while let Some(start) = rest.iter().position(|byte| !b" \t\r\n,".contains(byte)) {
        rest = &rest[start..];
        let mut jiter = Jiter::new(rest).with_allow_inf_nan();
        match Object::parse_record(&mut jiter, wanted) {
            Ok(object) => meaning::explain(&object, wanted, emit)?,
            Err(Stop::Retweet) => return emit(Found::Retweet),
            Err(Stop::NotAnObject) => return emit(damaged("not a JSON object".into())),
            Err(Stop::TooDeep) => return emit(damaged(TOO_DEEP.into())),
            Err(Stop::Syntax(error)) => {
                return match without_lone_surrogates(rest) {
                    Some(mended) => parse(&mended, wanted, emit),
                    None => emit(damaged(cause(&error, record.len() - rest.len()))),
                };
            }
        }
        rest = &rest[jiter.current_index()..];
    }
    Ok(())
}

const TOO_DEEP: &str = "the JSON is nested too deeply";

fn damaged(cause: String) -> Found<'static> {
    Found::Damaged(cause, "".into())
}

fn cause(error: &JiterError, offset: usize) -> String {
    match &error.error_type {
        JiterErrorType::JsonError(JsonErrorType::InvalidUnicodeCodePoint) => NOT_UTF8.into(),
        JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => TOO_DEEP.into(),
        kind => format!("not valid JSON: {kind}, at byte {}", offset + error.index + 1),
    }
}

/// `json` with U+FFFD for each escaped half of a surrogate pair that lacks the other, if it has
/// any. Twitter leaves those where it cuts a text inside an emoji.
fn without_lone_surrogates(json: &[u8]) -> Option<Vec<u8>> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (None, 0);
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += 6,
            (Some(0xd800..0xe000), _) => {
                mended.get_or_insert_with(|| json.to_vec())[at + 2..at + 6]
                    .copy_from_slice(b"fffd");
            }
            _ => {}
        }
        at += 2;
    }
    mended
}
