//! What platforms show in place of a post.

/// Whether `text` is what a platform shows in place of a post that is gone.
pub fn is_stand_in(text: &str) -> bool {
    let text = text.trim();
    if ["[deleted]", "[removed]", "[ Removed by Reddit ]"].contains(&text) {
        return true;
    }
    let about_handle = text.strip_prefix("This Tweet from ").unwrap_or(text).strip_prefix('@');
    about_handle.and_then(|rest| rest.split_once(' ')).is_some_and(|(handle, rest)| {
        let rest = match handle.ends_with("'s") {
            true => rest.strip_prefix("account "),
            false => text.starts_with("This").then_some(rest),
        };
        let notices = ["has been withheld in", "is temporarily unavailable because it violates"];
        rest.is_some_and(|rest| notices.iter().any(|notice| rest.starts_with(notice)))
    })
}
