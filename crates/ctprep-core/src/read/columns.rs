//! Chooses the column of each field from a table's names and first rows, whatever its format.

use std::collections::HashSet;

use super::dates::{self, DateError, DateOrder};
use super::fields::{Choice, Field, Name, PerField, Wanted, describe};

/// A column with more values than this is no rival to one whose name suggests the label.
const MOST_CLASSES: usize = 20;

/// What the values of one column look like.
pub(super) struct Profile<'a> {
    values: Vec<&'a str>,
    distinct: HashSet<&'a str>,
    pub words: f64,
}

impl<'a> Profile<'a> {
    pub fn all(rows: &'a [Vec<String>], width: usize) -> Vec<Self> {
        let profile = |column: usize| {
            let cells = rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.trim());
            let values: Vec<&str> = cells.filter(|cell| !cell.is_empty()).collect();
            // Scripts without spaces have about a word in three characters.
            let words = |value: &&str| {
                value
                    .split_whitespace()
                    .count()
                    .max(value.chars().filter(|c| c.len_utf8() == 3).count() / 3)
            };
            let words = values.iter().map(words).sum::<usize>() as f64 / values.len().max(1) as f64;
            Self { distinct: values.iter().copied().collect(), values, words }
        };
        (0..width).map(profile).collect()
    }

    fn mostly(&self, holds: impl Fn(&str) -> bool) -> bool {
        10 * self.values.iter().filter(|value| holds(value)).count() > 9 * self.values.len()
    }

    fn is_times(&self) -> bool {
        self.mostly(is_time)
    }

    fn is_ids(&self) -> bool {
        self.mostly(is_number) && 10 * self.distinct.len() > 7 * self.values.len()
    }

    pub fn is_labels(&self) -> bool {
        self.distinct.len() > 1
            && 3 * self.distinct.len() <= 2 * self.values.len()
            && self.words < 4.0
            && !self.is_times()
    }

    /// Whether it has as few values as a set has classes.
    fn is_classes(&self) -> bool {
        (2..=MOST_CLASSES.min(self.values.len().saturating_sub(1))).contains(&self.distinct.len())
            && self.words < 4.0
            && !self.is_times()
    }

    /// Whether `cell` could be one more value of this column.
    pub fn admits(&self, cell: &str) -> bool {
        match self {
            _ if self.mostly(is_number) => is_number(cell),
            _ if self.is_times() => is_time(cell),
            _ if self.is_labels() => self.distinct.contains(cell),
            _ => true,
        }
    }
}

pub(super) fn is_number(value: &str) -> bool {
    value.parse::<f64>().is_ok()
}

pub(super) fn is_time(value: &str) -> bool {
    !is_number(value) && dates::parse(value, None) != Err(DateError::Unknown)
}

/// The only column that `fits`.
fn only(
    profiles: &[Profile],
    taken: &[Option<usize>],
    fits: impl Fn(&Profile) -> bool,
) -> Option<usize> {
    let mut fitting =
        (0..profiles.len()).filter(|&c| !taken.contains(&Some(c)) && fits(&profiles[c]));
    fitting.next().filter(|_| fitting.next().is_none())
}

/// The column with far more words than any other.
fn wordiest(profiles: &[Profile]) -> Option<usize> {
    let words = |profile: &Profile| if profile.is_times() { 0.0 } else { profile.words };
    let most = profiles.iter().map(words).fold(0.0, f64::max);
    only(profiles, &[], |profile| 2.0 * words(profile) > most)
}

/// Where a table has the fields.
#[derive(Clone, Debug)]
pub(super) struct Columns {
    places: PerField<Option<usize>>,
    pub date_order: Option<DateOrder>,
    /// The ids are under a name that row numbers have too.
    pub may_count_rows: bool,
}

impl Columns {
    /// `names` are empty if there is no header. The error says what the user must tell us.
    pub fn choose(names: &[String], rows: &[Vec<String>], wanted: &Wanted) -> Result<Self, String> {
        let profiles = Profile::all(rows, names.len());
        let mut places = wanted.columns(names)?;
        // Under a header, a column of numbers or times with another name is something else.
        let unnamed = names.iter().all(String::is_empty);
        for field in [Field::Text, Field::Id, Field::Time] {
            if places[field as usize].is_none() && wanted.is_usual(field) {
                places[field as usize] = match field {
                    Field::Text if names.len() == 1 => Some(0),
                    Field::Text => wordiest(&profiles),
                    Field::Id if unnamed => only(&profiles, &places, |p| p.is_ids()),
                    Field::Time if unnamed => only(&profiles, &places, |p| p.is_times()),
                    _ => None,
                };
            }
        }
        if places[Field::Text as usize].is_none() {
            return Err(cannot_tell("text", Field::Text, names));
        }
        if wanted.is_usual(Field::Label) {
            places[Field::Label as usize] = None;
            let found = label(names, &profiles, &places)?;
            let found = found.ok_or_else(|| cannot_tell("label", Field::Label, names))?;
            places[Field::Label as usize] = Some(found);
        }
        // A column named `retweet` may be a count.
        if wanted.is_usual(Field::Retweet) {
            let is_count = |value: &&str| value.parse().is_ok_and(|count: f64| count > 1.0);
            places[Field::Retweet as usize]
                .take_if(|&mut c| profiles[c].distinct.iter().any(is_count));
        }
        let times = places[Field::Time as usize].map_or(&[][..], |c| &profiles[c].values);
        let date_order = times.iter().find_map(|time| dates::order_shown_by(time));
        let is_plain = |c: usize| matches!(Name::new(names[c].as_bytes()).as_bytes(), b"" | b"id");
        let may_count_rows = *wanted.choice(Field::Id) == Choice::Usual
            && places[Field::Id as usize].is_some_and(is_plain);
        Ok(Self { places, date_order, may_count_rows })
    }

    /// The column of each field.
    pub fn places(&self) -> PerField<Option<usize>> {
        self.places
    }
}

fn cannot_tell(what: &str, field: Field, names: &[String]) -> String {
    format!("cannot tell which column is the {what}; pass {}. {}", field.option(), describe(names))
}

/// The column of the labels. One named `label` is beyond doubt. Any other must have no rival.
pub(super) fn label(
    names: &[String],
    profiles: &[Profile],
    taken: &[Option<usize>],
) -> Result<Option<usize>, String> {
    let usual = |column: usize| Name::new(names[column].trim().as_bytes()).field();
    let free = || (0..names.len()).filter(|&column| !taken.contains(&Some(column)));
    let named = |rank| free().filter(move |&column| usual(column) == Some((Field::Label, rank)));
    let unknown = || free().filter(|&column| usual(column).is_none());
    let mut found: Vec<usize> = named(0).collect();
    if found.is_empty() {
        found.extend(named(1));
        if found.is_empty() {
            found.extend(unknown().filter(|&c| profiles[c].is_labels() || names.len() == 2));
        } else {
            found
                .extend(unknown().filter(|&c| profiles[c].is_classes() && !is_metadata(&names[c])));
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
    const NAMES: &str = "split fold truncated favorited retweeted likes retweets replies annotator";
    let name = Name::new(name.as_bytes());
    name.as_bytes().ends_with(b"count") || NAMES.split(' ').any(|n| n.as_bytes() == name.as_bytes())
}
