//! Where the name of an account starts and ends. All text here is lower case.
//!
//! A text does not say which platform it is from, so a name may hold what any of them allows.

use std::ops::Range;

use super::chars::is_word;
use super::links;
use super::runs::{ascii_length, is_name, last_run, run_length};
use crate::text::scripts::{is_han, is_kana, is_spaced_letter};

/// The most characters of a name in a script without spaces. This is Weibo's and YouTube's limit.
const LONGEST_UNSPACED: usize = 30;

/// Words that identify nobody. One that follows a name, as in `@who-led` or `@bob.it was`, stays.
const ORDINARY: &str = "a an and are as at but for has have he how i if in is it its my no not of \
    on our please she so thank thanks that the they this to was we what when why will with you \
    your backed based funded led like owned produced run sponsored style 19";
/// Words before which `@` is read as "at", if it touches the word before: `stay@home`.
const PLACES: &str = "home night noon risk school the work";
/// These make an address even without their `.com`.
const MAIL_HOSTS: &str = "aol gmail hotmail icloud outlook protonmail yahoo";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// The e-mail address or mention around an `@`.
pub(super) fn at_sign(before: &str, after: &str) -> Option<Range<usize>> {
    let (start, end) = (before.len(), before.len() + 1);
    if after.starts_with("<user>") {
        return Some(start..end + "<user>".len());
    }
    if let Some(host) = before.ends_with(is_name).then(|| mail_host(after)).flatten() {
        let local = last_run(before, |c| is_name(c) || ".+-%".contains(c));
        return Some(start - local.len()..end + host.len());
    }
    let gap = usize::from(after.starts_with(['/', '\\', '*', '.', '-', ' ']));
    let (name, rest) = after[gap..].split_at(name_length(&after[gap..]));
    let is_mention = match &after[..gap] {
        // Some scrapers put a space there, but far more often it means "at".
        " " => name.trim_matches('_').contains('_'),
        _ if !name.is_empty() && links::after_name(rest).is_some() => true,
        // `@_@` and `@ー@` are faces.
        "" => name.contains(|c| c != '_' && c != 'ー') && !is_part_of_word(before, name),
        // People write `@/name` so as not to notify its owner.
        _ => name.len() >= 3 && name.contains(char::is_alphabetic),
    };
    let server = || rest.strip_prefix('@').and_then(domain).map_or(0, |server| 1 + server.len());
    is_mention.then(|| start..end + gap + name.len() + server())
}

/// The domain that `text` starts with, which may touch a link.
fn domain(text: &str) -> Option<&str> {
    links::leading_domain(links::before_link(links::leading_host(text), text))
}

fn mail_host(text: &str) -> Option<&str> {
    let word = &text[..run_length(text, is_name)];
    domain(text).or(is_among(MAIL_HOSTS, word).then_some(word))
}

/// Whether the `@` between these is a letter or a preposition: `f*@k`, `amig@s`, `5@10`.
fn is_part_of_word(before: &str, name: &str) -> bool {
    let stem = before.strip_suffix(['!', '#', '$', '%', '&', '*', '@']).unwrap_or(before);
    let word = &stem[stem.trim_end_matches(is_name).len()..];
    let is_censored = name.len() == 1 || name.len() == 2 && word.len() <= 2;
    !word.is_empty()
        && word != "rt"
        && (is_censored || name.bytes().all(|b| b.is_ascii_digit()) || is_among(PLACES, name))
}

/// The length of the name that `text` starts with: parts, with a dot or a hyphen between them.
fn name_length(text: &str) -> usize {
    let mut end = part_length(text);
    while end > 0 {
        let rest = &text[end..];
        let joint = match rest.chars().next() {
            Some('.') if links::after_name(rest).is_some() => break,
            Some('\\') if rest[1..].starts_with(['_', '-']) => {
                1 + usize::from(rest.starts_with("\\-"))
            }
            Some(c @ ('.' | '-' | '·' | '・')) => c.len_utf8(),
            _ => break,
        };
        let (part, following) = rest[joint..].split_at(part_length(&rest[joint..]));
        let is_last = || following.strip_prefix(['.', '-']).is_none_or(|s| part_length(s) == 0);
        if part.is_empty() || is_among(ORDINARY, part) && is_last() {
            break;
        }
        end += joint + part.len();
    }
    end
}

/// The length of the letters, digits and underscores that `text` starts with, up to any link.
fn part_length(text: &str) -> usize {
    let mut length = ascii_length(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if text[length..].starts_with(|c: char| !c.is_ascii()) {
        length = length_in_any_script(text);
    }
    links::before_link(&text[..length], text).len()
}

fn length_in_any_script(text: &str) -> usize {
    let in_name = |c| c == '_' || is_word(c);
    let is_unspaced = |c: char| c.is_alphabetic() && !is_spaced_letter(c);
    let (spaced, rest) = text.split_at(run_length(text, |c| in_name(c) && !is_unspaced(c)));
    let unspaced = rest.chars().take(LONGEST_UNSPACED).take_while(|&c| in_name(c));
    let mut unspaced = &rest[..unspaced.map(char::len_utf8).sum()];
    // Chinese names mix scripts. Japanese, Korean and Thai text runs on after a Latin name.
    let is_chinese = unspaced.starts_with(is_han) && !unspaced.contains(is_kana);
    if !(spaced.is_empty() || spaced.ends_with('_') || is_chinese) {
        unspaced = "";
    }
    spaced.len() + unspaced.len()
}

/// Reddit's `u/name`, `/u/name` or `/user/name` around its last slash.
pub(super) fn at_slash(before: &str, after: &str) -> Option<Range<usize>> {
    let stem = ["/user", "/u", "u"].iter().find_map(|prefix| before.strip_suffix(prefix))?;
    let word = stem.strip_suffix('.').unwrap_or(stem);
    // After a word, `u/` is its last letter, and `w/u/` is "with you".
    let letters = word.chars().rev().take(2).take_while(|&c| is_name(c)).count();
    if letters == 1 || letters == 2 && before.len() - stem.len() == 1 {
        return None;
    }
    let name = run_length(after, |c| c.is_ascii_alphanumeric() || "_-\\".contains(c));
    let name = links::before_link(&after[..name], after).trim_end_matches('\\');
    (name.len() >= 3).then(|| stem.len()..before.len() + 1 + name.len())
}

/// The Bluesky name without an `@` whose host starts `host`, as in `name.bsky.social`.
pub(super) fn at_host(before: &str, host: &str) -> Option<Range<usize>> {
    let name = last_run(before, links::is_host);
    let host = links::before_link(links::leading_host(host), host);
    (!name.is_empty()).then(|| before.len() - name.len()..before.len() + host.len())
}
