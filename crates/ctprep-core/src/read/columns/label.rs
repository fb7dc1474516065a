//! Chooses the column of the labels, or refuses to.

use super::Profile;
use crate::read::fields::{Field, Name, Wanted};

/// The column of the labels. One named `label` is beyond doubt. Any other must have no rival.
pub(in crate::read) fn label(
    names: &[String],
    profiles: &[Profile],
    taken: &[Option<usize>],
    wanted: &Wanted,
) -> Result<Option<usize>, String> {
    let usual = |column: usize| Name::new(names[column].trim().as_bytes()).field();
    let free = || (0..names.len()).filter(|&column| !taken.contains(&Some(column)));
    let named = |rank| free().filter(move |&column| usual(column) == Some((Field::Label, rank)));
    let unknown =
        || free().filter(|&column| usual(column).is_none() && !is_metadata(&names[column]));
    let mut found: Vec<usize> = named(0).collect();
    if found.is_empty() {
        found.extend(named(1));
        if found.is_empty() {
            let fits = |&c: &usize| profiles[c].is_labels() || names.len() == 2;
            found.extend(unknown().filter(|_| wanted.guess_label).filter(fits));
        } else {
            found.extend(unknown().filter(|&c| profiles[c].is_classes()));
            found.sort_unstable();
        }
    }
    let spell = |&column: &usize| match names[column].trim() {
        "" => format!("column {}", column + 1),
        name => format!("`{name}`"),
    };
    let choices = match &found.iter().map(spell).collect::<Vec<_>>()[..] {
        [] | [_] => return Ok(found.pop()),
        [first, second] => format!("both {first} and {second}"),
        many => format!("each of {}", many.join(", ")),
    };
    Err(format!("{choices} may be the label; pass --label-column"))
}

/// Whether a column of this name describes a post or its row, and so holds no classes.
fn is_metadata(name: &str) -> bool {
    const NAMES: &str = "split fold truncated favorited retweeted likes retweets replies \
                         annotator annotationid leadtime";
    let name = Name::new(name.as_bytes());
    name.as_bytes().ends_with(b"count") || NAMES.split(' ').any(|n| n.as_bytes() == name.as_bytes())
}
