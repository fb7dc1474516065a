//! From a piece of JSON to the cell of a field.

use std::borrow::Cow;
use std::collections::BTreeSet;

use jiter::{Jiter, JiterError, Peek};
use serde_json::Value;

use crate::read::fields::Field;
use crate::read::forms::Form;
use crate::read::record::{LABEL_SEPARATOR, NOT_UTF8, Values};

type Cause = &'static str;

/// Makes `json` the cell of `field`.
pub(super) fn set<'a>(
    values: &mut Values<'a>,
    field: Field,
    json: &'a [u8],
    form: Form,
) -> Result<(), Cause> {
    let tree = || {
        let mended = without_lone_surrogates(json);
        serde_json::from_slice::<Value>(mended.as_deref().unwrap_or(json)).map_err(|_| NOT_UTF8)
    };
    values.forms[field as usize] = form;
    values.cells[field as usize] = match (field, json, form) {
        (_, [b'[', ..], Form::Pieces) => pieces(&tree()?).into(),
        (_, [b'[', ..], Form::Choices) => choices(&tree()?)?.into(),
        (_, [b'{', ..], Form::FirstKey) => {
            Jiter::new(json).next_object().ok().flatten().unwrap_or_default().to_owned().into()
        }
        (Field::Label, [b'[' | b'{', ..], _) => labels(&tree()?)?.into(),
        (Field::Language, [b'[', codes @ .., b']'], _) => {
            let codes = String::from_utf8_lossy(codes);
            codes.replace(|c: char| c == '"' || c.is_whitespace(), "").into()
        }
        (Field::Text, _, _) if !matches!(json, [b'"', ..] | b"null" | b"NaN") => {
            return Err("the text is not a string");
        }
        _ => scalar(json).ok_or(NOT_UTF8)?,
    };
    Ok(())
}

/// A string's contents, or a number or boolean as it is written, so that no id passes through a
/// float. Anything else is empty. `None` if it is not UTF-8.
pub(super) fn scalar(json: &[u8]) -> Option<Cow<'_, str>> {
    Some(match json {
        [b'"', inner @ .., b'"'] if memchr::memchr(b'\\', inner).is_none() => {
            simdutf8::basic::from_utf8(inner).ok()?.into()
        }
        [b'"', ..] => {
            let string = |json: &[u8]| {
                let mut jiter = Jiter::with_tape(json, Vec::with_capacity(json.len()));
                jiter.next_str().ok().map(str::to_owned)
            };
            string(json).or_else(|| string(&without_lone_surrogates(json)?))?.into()
        }
        // MongoDB wraps long numbers and times.
        [b'{', ..] => {
            let paths = ["$numberLong", "$date.$numberLong", "$date"];
            let inner = paths.iter().find_map(|path| follow(json, path));
            return inner.filter(|inner| !inner.starts_with(b"{")).map_or(Some("".into()), scalar);
        }
        [] | [b'[', ..] | b"null" | b"NaN" => "".into(),
        _ => str::from_utf8(json).ok()?.into(),
    })
}

/// The value at each of `paths` in the object `json`, or else in the `wrappers` around it.
pub(super) fn find_kept<'a>(
    json: &'a [u8],
    paths: &[String],
    wrappers: &[Option<&'a [u8]>],
) -> Vec<Option<&'a [u8]>> {
    let find = |(at, path): (usize, &String)| follow(json, path).or_else(|| *wrappers.get(at)?);
    paths.iter().enumerate().map(find).collect()
}

/// Makes `found` the kept cells. A list or an object stays JSON.
pub(super) fn keep<'a>(values: &mut Values<'a>, found: &[Option<&'a [u8]>]) -> Result<(), Cause> {
    let cell = |json: &'a [u8]| match (scalar(json), json) {
        (Some(cell), [b'[' | b'{', ..]) if cell.is_empty() => {
            str::from_utf8(json).ok().map(Cow::Borrowed)
        }
        (cell, _) => cell,
    };
    for json in found {
        values.kept.push(json.map(|json| cell(json).ok_or(NOT_UTF8)).transpose()?);
    }
    Ok(())
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn pieces(list: &Value) -> String {
    let mut text = String::new();
    for piece in elements(list) {
        match piece["type"].as_str() {
            // The name of someone who has no handle.
            Some("mention_name") => text += "@user",
            _ => text += piece.as_str().or(piece["text"].as_str()).unwrap_or_default(),
        }
    }
    text
}

/// A list of classes, or Label Studio's `{"choices": [...]}`.
fn labels(list: &Value) -> Result<String, Cause> {
    let name = |label: &Value| match label {
        Value::String(name) => Ok(name.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(NO_CLASSES),
    };
    let list = list.get("choices").unwrap_or(list).as_array().ok_or(NO_CLASSES)?;
    Ok(list.iter().map(name).collect::<Result<Vec<_>, _>>()?.join(LABEL_SEPARATOR))
}

const NO_CLASSES: Cause = "the label is neither a class nor a list of classes; see --label-column";

/// The classes that a task's annotators chose in Label Studio.
fn choices(annotations: &Value) -> Result<String, Cause> {
    let mut verdicts = BTreeSet::new();
    for annotation in elements(annotations).filter(|a| a["was_cancelled"] != true) {
        let mut answers = elements(&annotation["result"]).filter_map(|r| r["value"].get("choices"));
        let Some(answer) = answers.next() else { continue };
        if answers.next().is_some() {
            return Err(
                "the task asks several questions; pass --label-column with a path such as \
                        annotations.0.result.0.value.choices",
            );
        }
        let mut chosen: Vec<&str> = elements(answer).filter_map(Value::as_str).collect();
        chosen.sort_unstable();
        verdicts.insert(chosen.join(LABEL_SEPARATOR));
    }
    if verdicts.len() > 1 {
        return Err("its annotators disagree; settle the task in Label Studio");
    }
    Ok(verdicts.pop_first().unwrap_or_default())
}

/// The next value as it is written.
pub(super) fn raw<'a>(jiter: &mut Jiter<'a>, peek: Peek) -> Result<&'a [u8], JiterError> {
    let start = jiter.current_index();
    jiter.known_skip(peek)?;
    Ok(jiter.slice_to_current(start))
}

/// The value at a dotted path, in which a number picks from an array. A key may itself hold dots.
pub(super) fn follow<'a>(json: &'a [u8], path: &str) -> Option<&'a [u8]> {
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

/// `json` with U+FFFD for each escaped half of a surrogate pair that lacks the other, if it has
/// any. Twitter leaves those where it cuts a text inside an emoji.
pub(super) fn without_lone_surrogates(json: &[u8]) -> Option<Vec<u8>> {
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
