//! What the reader took each kind of file to be, so that the user can be told.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::fields::Field;

/// One kind of file, and where its fields were found. A kind with no `text` gave no posts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Understood {
    /// Its exporter or format.
    pub shape: String,
    /// The first file of this kind.
    pub file: String,
    /// How many there are.
    pub files: u64,
    /// The columns or keys that gave texts.
    pub text: BTreeSet<String>,
    /// Those that gave ids.
    pub id: BTreeSet<String>,
    /// Those that gave times.
    pub time: BTreeSet<String>,
    /// Those that gave languages.
    pub language: BTreeSet<String>,
    /// Those that mark retweets.
    pub retweet: BTreeSet<String>,
    /// Those that gave labels.
    pub label: BTreeSet<String>,
    /// What was guessed or decoded.
    pub notes: BTreeSet<String>,
    /// The last file counted.
    #[serde(skip)]
    latest: String,
}

impl Understood {
    pub(crate) fn new(shape: &str, file: &str) -> Self {
        let (file, latest) = (file.to_owned(), file.to_owned());
        Self { shape: shape.to_owned(), file, files: 1, latest, ..Self::default() }
    }

    /// Notes that `field` came from the column or key `name`.
    pub(super) fn took(&mut self, field: Field, name: &str) {
        let names = match field {
            Field::Text | Field::LongText | Field::Title => &mut self.text,
            Field::Id => &mut self.id,
            Field::Time | Field::Clock => &mut self.time,
            Field::Language => &mut self.language,
            Field::Retweet | Field::Original => &mut self.retweet,
            Field::Label | Field::Answer => &mut self.label,
        };
        names.insert(name.to_owned());
    }

    /// Adds what later records showed to a list with one entry for each kind.
    pub fn gather(kinds: &mut Vec<Self>, later: impl IntoIterator<Item = Self>) {
        for other in later {
            let is_same = |kind: &&mut Self| {
                kind.shape == other.shape
                    && (kind.latest == other.file
                        || kind.text == other.text
                        || !kind.text.is_disjoint(&other.text))
            };
            let Some(kind) = kinds.iter_mut().find(is_same) else {
                kinds.push(other);
                continue;
            };
            kind.files += other.files - u64::from(kind.latest == other.file);
            kind.latest = other.latest;
            kind.text.extend(other.text);
            kind.id.extend(other.id);
            kind.time.extend(other.time);
            kind.language.extend(other.language);
            kind.retweet.extend(other.retweet);
            kind.label.extend(other.label);
            kind.notes.extend(other.notes);
        }
    }
}
