//! Turns the items of a block into records.

use super::block::{Block, Item};
use super::fields::Field;
use super::record::{Found, Interpreter, NOT_UTF8};
use super::{Record, Understood, json};
use crate::error::{Error, Result};

impl Block {
    /// Whether the first post has its platform's id.
    pub(super) fn first_post_has_id(&self) -> bool {
        let mut has_id = false;
        let _ = self.for_each(|_, record| match record {
            Record::Post(post) => {
                has_id = post.has_id;
                Err(Error::Cancelled)
            }
            _ => Ok(()),
        });
        has_id
    }

    /// Calls `visit` with each record and its line, in order, and says what they were read as.
    pub fn for_each(
        &self,
        mut visit: impl FnMut(u64, Record) -> Result<()>,
    ) -> Result<Vec<Understood>> {
        let Some(source) = &self.source else { return Ok(Vec::new()) };
        let columns = self.columns.as_deref();
        let mut interpreter = Interpreter::new(source, columns.and_then(|c| c.date_order));
        let (parser, mut row) = (json::Parser::new(&source.wanted), source.rows);
        let mut kept = self.kept.iter().map(|range| self.cell(range));
        for (line, item) in &self.items {
            let mut part = 0;
            row += u64::from(item.is_counted());
            let mut emit = |found: Found| {
                part += 1;
                let place = || match (item, part) {
                    (Item::Empty, _) => format!("{row}-{line}"),
                    (_, 1) => format!("{row}"),
                    _ => format!("{row}-{part}"),
                };
                interpreter.interpret(found, *line, place, &mut visit)
            };
            let lossy = |range| String::from_utf8_lossy(self.cell(range));
            match (item, columns) {
                (Item::Json(range), _) => parser.parse(&self.bytes[range.clone()], &mut emit)?,
                (Item::Row(cells), Some(columns)) => {
                    match columns.values(cells.each_ref().map(|cell| self.cell(cell)), &mut kept) {
                        Some(mut values) => emit(Found::Post(&mut values))?,
                        None => emit(Found::Damaged(
                            NOT_UTF8.into(),
                            lossy(&cells[Field::Text as usize]),
                        ))?,
                    }
                }
                (Item::Empty, Some(columns)) => {
                    if let Some(mut values) =
                        columns.values(Default::default(), &mut std::iter::empty())
                    {
                        emit(Found::Post(&mut values))?;
                    }
                }
                (Item::Damaged { cause, salvage }, _) => {
                    emit(Found::Damaged(cause.clone(), lossy(salvage)))?
                }
                (Item::Stray, _) => emit(Found::Stray(json::NOT_AN_OBJECT.into()))?,
                (Item::PassedOver(what), _) => {
                    interpreter.understood.push(Understood::new(what, &source.name));
                }
                _ => emit(Found::Notice)?,
            }
        }
        if let (Some(columns), Some(kind)) = (columns, interpreter.understood.first_mut()) {
            kind.notes.extend(columns.notes.iter().cloned());
            kind.notes.extend(self.items.iter().filter_map(|(_, item)| match item {
                Item::Remark(remark) => Some(remark.to_string()),
                _ => None,
            }));
        }
        Ok(interpreter.understood)
    }
}
