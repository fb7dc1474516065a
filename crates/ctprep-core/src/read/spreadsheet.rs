//! Keeps a cell of a CSV file from acting as a formula, and undoes that.
//!
//! A writer puts `'` before each cell that [`needs_guard`]. So that a cell which really starts with
//! `'` survives, one that looks guarded already needs a guard too.

/// Whether a spreadsheet might run `cell`, or a reader take its first `'` for a guard.
pub fn needs_guard(cell: &str) -> bool {
    let bare = cell.trim_start_matches('\'');
    let is_number = || cell.parse::<f64>().is_ok() && cell.ends_with(|c: char| c.is_ascii_digit());
    (bare.starts_with(['\t', '\r']) || bare.trim_start().starts_with(['=', '+', '-', '@']))
        && !is_number()
}

/// The cell as it was before a writer guarded it.
pub(super) fn unguarded(cell: &[u8]) -> &[u8] {
    match cell {
        [b'\'', rest @ ..] if str::from_utf8(rest).is_ok_and(needs_guard) => rest,
        _ => cell,
    }
}
