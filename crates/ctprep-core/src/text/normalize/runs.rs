//! Runs of the characters that names and hosts are made of.

use crate::text::scripts::is_spaced_letter;

/// Whether `c` may be in a name that ends where a script without spaces begins.
pub(super) fn is_name(c: char) -> bool {
    c.is_ascii_digit() || c == '_' || is_spaced_letter(c)
}

/// The length of the run at the start of `text` whose characters are all `allowed`.
pub(super) fn run_length(text: &str, allowed: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(allowed).len()
}

/// The same, and faster, where only ASCII is `allowed`.
pub(super) fn ascii_length(text: &str, allowed: impl Fn(u8) -> bool) -> usize {
    text.bytes().position(|byte| !allowed(byte)).unwrap_or(text.len())
}

/// A bit for each of these ASCII characters.
pub(super) const fn ascii_set(members: &str) -> u128 {
    let (mut set, mut at) = (0, 0);
    while at < members.len() {
        (set, at) = (set | 1 << members.as_bytes()[at], at + 1);
    }
    set
}

pub(super) fn is_in(set: u128, c: char) -> bool {
    c.is_ascii() && set >> c as u32 & 1 == 1
}

/// The run of `allowed` characters at the end of `text`, from its first letter or digit and after
/// any ellipsis.
pub(super) fn last_run(text: &str, allowed: impl Fn(char) -> bool) -> &str {
    let run = &text[text.trim_end_matches(allowed).len()..];
    run.rsplit("..").next().unwrap_or(run).trim_start_matches(|c| !is_name(c))
}
