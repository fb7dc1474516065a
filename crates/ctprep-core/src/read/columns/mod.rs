//! Chooses the column of each field from a table's names and first rows, whatever its format.
//!
//! The user's choice comes first, then the table's shape, then the usual names, then the values.

mod label;
mod profile;

use std::borrow::Cow;

pub(super) use label::label;
pub(super) use profile::{Profile, is_number, is_time};
use profile::{only, wordiest};

use super::dates::{self, DateError, DateOrder};
use super::fields::{Field, Name, PerField, Wanted, describe, find_column};
use super::forms::{Form, has_backslash_escape, has_markdown_link, is_address};
use super::record::Values;
use super::shapes::{Shape, TABLES, alternatives};

/// Where a table has the fields, and how they are written.
#[derive(Debug)]
pub(super) struct Columns {
    pub places: PerField<Option<usize>>,
    pub forms: PerField<Form>,
    names: PerField<String>,
    /// The place of each kept column that the table has.
    pub kept: Vec<Option<usize>>,
    /// The names of all its columns, if it is a table.
    pub header: Vec<String>,
    shape: &'static Shape,
    pub date_order: Option<DateOrder>,
    /// What was guessed, for the user.
    pub notes: Vec<String>,
    /// The text was not found by a name.
    pub is_text_guessed: bool,
}

/// The shape of a table with this header.
pub(super) fn shape_of(header: &[String]) -> Option<&'static Shape> {
    let is_there = |mark: &&'static str| alternatives(mark).any(|n| find(header, n).is_some());
    TABLES.iter().find(|shape| shape.marks.iter().all(is_there))
}

fn find(header: &[String], name: &str) -> Option<usize> {
    let name = Name::new(name.as_bytes());
    header.iter().position(|cell| name.is(cell))
}

/// A table's names, which are empty if it has no header, and its first rows.
struct Sample<'a> {
    names: &'a [String],
    profiles: Vec<Profile<'a>>,
}

impl Columns {
    /// For a format that leaves no choice: the name and form of each field.
    pub fn fixed(shape: &'static Shape, fields: &[(Field, &str, Form)]) -> Self {
        let (places, forms, names, kept, date_order, notes, is_text_guessed) = Default::default();
        let header = Vec::new();
        let mut columns =
            Self { places, forms, names, kept, header, shape, date_order, notes, is_text_guessed };
        for &(field, name, form) in fields {
            (columns.names[field as usize], columns.forms[field as usize]) = (name.into(), form);
        }
        columns
    }

    /// `format` stands for a table of no known shape. The error says what the user must tell us.
    pub fn choose(
        format: &'static Shape,
        names: &[String],
        rows: &[Vec<String>],
        wanted: &Wanted,
    ) -> Result<Self, String> {
        let sample = Sample { names, profiles: Profile::all(rows, names.len()) };
        let mut columns = Self::fixed(shape_of(names).unwrap_or(format), &[]);
        columns.places = wanted.columns(names)?;
        columns.forms[Field::Text as usize] = Form::Guessed;
        columns.follow_shape(&sample, wanted);
        columns.find_text(&sample, wanted)?;
        columns.find_id(&sample, wanted);
        columns.find_time(&sample, wanted);
        if wanted.is_usual(Field::Label) {
            columns.places[Field::Label as usize] = None;
            let found = label(names, &sample.profiles, &columns.places, wanted)?;
            let found = found.ok_or_else(|| cannot_tell("label", Field::Label, names))?;
            columns.places[Field::Label as usize] = Some(found);
        }
        // A column named `retweet` may be a count.
        if wanted.is_usual(Field::Retweet) {
            let is_count = |value: &&str| value.parse().is_ok_and(|count: f64| count > 1.0);
            columns.places[Field::Retweet as usize]
                .take_if(|&mut c| sample.profiles[c].distinct.iter().any(is_count));
        }
        columns.keep(names, wanted);
        columns.names = columns.places.map(|place| match place {
            Some(column) if names[column].trim().is_empty() => format!("column {}", column + 1),
            Some(column) => names[column].clone(),
            None => String::new(),
        });
        Ok(columns)
    }

    /// The values of a row with these cells, if they are UTF-8. It takes one of `kept` for each
    /// kept column that the table has.
    pub fn values<'a>(
        &'a self,
        cells: PerField<&'a [u8]>,
        kept: &mut impl Iterator<Item = &'a [u8]>,
    ) -> Option<Values<'a>> {
        let (mut values, mut is_utf8) = (Values::new(self.shape), true);
        for place in &self.kept {
            let cell = place.and_then(|_| kept.next()).map(str::from_utf8).transpose();
            is_utf8 &= cell.is_ok();
            values.kept.push(cell.unwrap_or_default().map(Cow::Borrowed));
        }
        (values.forms, values.names) = (self.forms, self.names.each_ref().map(|n| n.as_bytes()));
        for (value, cell) in values.cells.iter_mut().zip(cells).filter(|(_, c)| !c.is_empty()) {
            *value = simdutf8::basic::from_utf8(cell).ok()?.into();
        }
        is_utf8.then_some(values)
    }

    fn keep(&mut self, names: &[String], wanted: &Wanted) {
        self.header = names.to_vec();
        self.kept = wanted.kept.iter().map(|name| find_column(names, name)).collect();
        let lacking = wanted.kept.iter().zip(&self.kept).filter(|(_, place)| place.is_none());
        self.notes.extend(lacking.map(|(name, _)| format!("it has no column {name} to keep")));
    }

    fn follow_shape(&mut self, sample: &Sample, wanted: &Wanted) {
        for field in Field::ALL {
            let (place, places) = (&mut self.places[field as usize], self.shape.places_of(field));
            let mut places = places.filter_map(|(n, form)| Some((find(sample.names, n)?, form)));
            let found = places.find(|&(column, form)| match field {
                _ if !wanted.is_usual(field) => *place == Some(column),
                Field::Time => sample.has_times(column, form),
                _ => true,
            });
            if let Some((column, form)) = found {
                (*place, self.forms[field as usize]) = (Some(column), form);
            }
        }
    }

    /// Takes a column that was found by its values, and says so.
    fn guess(&mut self, field: Field, what: &str, column: Option<usize>) {
        if column.is_some() {
            self.places[field as usize] = column;
            self.notes.push(format!("the {what} was told by its values; see {}", field.option()));
        }
    }

    fn find_text(&mut self, sample: &Sample, wanted: &Wanted) -> Result<(), String> {
        let place = self.places[Field::Text as usize];
        // A column named `tweet` or `comment` may hold ids or counts.
        let is_wrong = |column: usize| sample.profiles[column].mostly(is_number);
        if wanted.is_usual(Field::Text) && place.is_none_or(is_wrong) {
            self.is_text_guessed = place.is_none();
            match sample.names.len() {
                1 => self.places[Field::Text as usize] = Some(0),
                _ => self.guess(Field::Text, "text", wordiest(&sample.profiles)),
            }
        }
        let text = self.places[Field::Text as usize];
        let texts =
            &sample.profiles[text.ok_or_else(|| cannot_tell("text", Field::Text, sample.names))?];
        let form = self.forms[Field::Text as usize];
        let escaped = texts.values.iter().filter(|text| has_backslash_escape(text)).count();
        let strings = texts.values.iter().filter(|t| serde_json::from_str::<String>(t).is_ok());
        let linked = texts.values.iter().filter(|text| has_markdown_link(text)).count();
        let several = 2.max(texts.values.len() / 100);
        let is_unknown =
            form == Form::Guessed && texts.values.iter().all(|t| form.shown_by(t) == Form::Plain);
        if 2 * strings.count() > texts.values.len() && (escaped > 0 || form == Form::LineBreaks) {
            // twarc-csv can do the same to ids and times.
            for (form, place) in self.forms.iter_mut().zip(self.places) {
                *form = place.map_or(*form, |_| Form::JsonString);
            }
        } else if is_unknown && escaped >= several && !texts.values.iter().any(|t| t.contains('\n'))
        {
            // Several posts spell out a line break or a letter, and none has a real line break.
            self.forms[Field::Text as usize] = Form::Backslashes;
        } else if is_unknown && linked >= several {
            self.forms[Field::Text as usize] = Form::Markdown;
        }
        Ok(())
    }

    fn find_id(&mut self, sample: &Sample, wanted: &Wanted) {
        if !wanted.is_usual(Field::Id) || self.shape.places_of(Field::Id).next().is_some() {
            return;
        }
        // Under a header, a column of numbers with another name is something else.
        if sample.names.iter().all(String::is_empty) {
            let taken = [&self.places[..], &[sample.epochs()]].concat();
            self.guess(Field::Id, "id", only(&sample.profiles, &taken, |p| p.is_ids()));
        }
        let addresses =
            find(sample.names, "uri").filter(|&c| sample.profiles[c].mostly(is_address));
        self.places[Field::Id as usize] = self.places[Field::Id as usize].or(addresses);
        let Some(column) = self.places[Field::Id as usize] else { return };
        // Exporters put these before an id to keep a spreadsheet from rounding it.
        let is_shielded = |id: &str| {
            let digits = ["x", "'", "=\"", "ID:"].iter().find_map(|sign| id.strip_prefix(sign));
            digits.is_some_and(|id| id.len() >= 15 && is_number(id.trim_end_matches('"')))
        };
        let is_plain = matches!(Name::new(sample.names[column].as_bytes()).as_bytes(), b"" | b"id");
        let form = &mut self.forms[Field::Id as usize];
        if sample.profiles[column].mostly(is_shielded) {
            *form = Form::LastNumber;
        } else if is_plain && *form == Form::Plain {
            *form = Form::Counted;
        }
    }

    fn find_time(&mut self, sample: &Sample, wanted: &Wanted) {
        let Sample { names, profiles } = sample;
        let others = alternatives(self.shape.other_times).filter_map(|name| find(names, name));
        let others: Vec<usize> = others.filter(|_| wanted.is_usual(Field::Time)).collect();
        self.places[Field::Time as usize].take_if(|column| others.contains(column));
        let (place, form) = (self.places[Field::Time as usize], self.forms[Field::Time as usize]);
        let name = |column: usize| Name::new(names[column].trim().as_bytes());
        let is_named = |column: &usize| {
            !others.contains(column) && name(*column).field().is_some_and(|f| f.0 == Field::Time)
        };
        if wanted.is_usual(Field::Time) && place.is_none_or(|c| !sample.has_times(c, form)) {
            let other = (0..names.len()).filter(is_named).find(|&c| sample.has_times(c, form));
            self.places[Field::Time as usize] = other.or(place);
            if other.or(place).is_none() {
                let mut taken = self.places.to_vec();
                let is_other = |c: &usize| others.contains(c) || is_other_time(&names[*c]);
                taken.extend((0..names.len()).filter(is_other).map(Some));
                let epochs = || sample.epochs().filter(|&c| !taken.contains(&Some(c)));
                let found = only(profiles, &taken, |p| p.is_times()).or_else(epochs);
                self.guess(Field::Time, "time", found);
            }
        }
        let Some(column) = self.places[Field::Time as usize] else { return };
        let times = &profiles[column];
        self.date_order = times.values.iter().find_map(|time| dates::order_shown_by(time));
        if wanted.is_usual(Field::Clock)
            && times.mostly(|time| !time.contains(':') && is_time(time))
        {
            let is_clock = |&c: &usize| profiles[c].mostly(dates::is_clock);
            self.places[Field::Clock as usize] = (0..names.len()).filter(is_named).find(is_clock);
        }
    }
}

impl Sample<'_> {
    /// The only column of counts since 1970. Beside a column of dates, such numbers are ids.
    fn epochs(&self) -> Option<usize> {
        let is_other =
            |name: &str| is_other_time(name) || name.trim().to_lowercase().ends_with("id");
        let columns = || (0..self.names.len()).filter(|&c| !is_other(&self.names[c]));
        let mut epochs = columns().filter(|&c| self.profiles[c].is_epochs());
        let only = epochs.next().filter(|_| epochs.next().is_none());
        only.filter(|_| !columns().any(|c| self.profiles[c].is_times()))
    }

    /// Whether at least half of a column's first values are times.
    fn has_times(&self, column: usize, form: Form) -> bool {
        let values = &self.profiles[column].values;
        let is_time = |value: &&&str| {
            let mut cell = Cow::Borrowed(**value);
            form.undo(&mut cell);
            form.shown_by(value) == Form::Relative
                || dates::parse(&cell, None) != Err(DateError::Unknown)
        };
        !values.is_empty()
            && 2 * values.iter().take(50).filter(is_time).count() >= values.len().min(50)
    }
}

/// Whether a column of times with this name is about an account or the collecting.
fn is_other_time(name: &str) -> bool {
    const SIGNS: &str = "user account author profile join birth page collect retriev scrap crawl \
                         updat modif edit annotat index insert quote retweet";
    let name = name.to_lowercase();
    SIGNS.split(' ').any(|sign| name.contains(sign))
}

fn cannot_tell(what: &str, field: Field, names: &[String]) -> String {
    format!("cannot tell which column is the {what}; pass {}. {}", field.option(), describe(names))
}
