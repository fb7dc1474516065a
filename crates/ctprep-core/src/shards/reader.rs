//! Reads shards back, and checks that each row is an instance.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_ipc::reader::FileReader;
use arrow_schema::{ArrowError, DataType};

use super::{FEATURES, Format, Instance, Shape, Values, tfrecord};
use crate::error::{Error, InFile, Result};
use crate::text::vocabulary::Vocabulary;

/// Reads the shards that were made with this shape and vocabulary.
#[derive(Clone, Copy)]
pub struct ShardReader<'a> {
    /// Their encoding.
    pub format: Format,
    /// What their rows are padded to.
    pub shape: Shape,
    /// What their ids mean.
    pub vocabulary: &'a Vocabulary,
}

impl ShardReader<'_> {
    /// Calls `visit` with each instance until it gives false. Fails at a row that is none.
    pub fn for_each(&self, path: &Path, visit: impl FnMut(Instance) -> bool) -> Result<()> {
        self.decode(&fs::read(path).reading(path)?, path, visit)
    }

    /// The same for a shard whose `bytes` were fetched already.
    pub fn decode(
        &self,
        bytes: &[u8],
        path: &Path,
        mut visit: impl FnMut(Instance) -> bool,
    ) -> Result<()> {
        let (mut row, mut number) = (Values::default(), 0);
        let (mut tokens, mut masks) = (Vec::new(), Vec::new());
        let mut take = |row: Option<&Values>| {
            number += 1;
            let checked = row
                .ok_or("it is no tf.train.Example")
                .and_then(|row| self.check(row, &mut tokens, &mut masks));
            checked
                .map(&mut visit)
                .map_err(|cause| Error::input(path, format!("instance {number}: {cause}")))
        };
        match self.format {
            Format::Tfrecord => {
                let mut rest = bytes;
                while !rest.is_empty() && take(tfrecord::read(&mut rest, &mut row).map(|()| &row))?
                {
                }
            }
            Format::Arrow => {
                for batch in FileReader::try_new(Cursor::new(bytes), None).reading(path)? {
                    let batch = batch.reading(path)?;
                    let columns = FEATURES
                        .map(|name| batch.column_by_name(name).map_or(Ok(vec![]), |c| flat(c)));
                    let columns = columns
                        .into_iter()
                        .collect::<std::result::Result<Vec<_>, _>>()
                        .reading(path)?;
                    for at in 0..batch.num_rows() {
                        for (values, column) in row.iter_mut().zip(&columns) {
                            let width = column.len() / batch.num_rows();
                            column[at * width..][..width].clone_into(values);
                        }
                        if !take(Some(&row))? {
                            return Ok(());
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// The instance in `row`, or the first invariant that it breaks.
    fn check<'b>(
        &self,
        row: &Values,
        tokens: &'b mut Vec<u32>,
        masks: &'b mut Vec<[u32; 2]>,
    ) -> std::result::Result<Instance<'b>, &'static str> {
        let require = |holds: bool, cause| holds.then_some(()).ok_or(cause);
        let (Shape { length: width, predictions, paired, pad }, vocabulary) =
            (self.shape, self.vocabulary);
        let [ids, used, segments, positions, targets, weights, label] = row;
        let widths = [width, width, width, predictions, predictions, predictions, paired.into()];
        require(row.iter().map(Vec::len).eq(widths), "a feature has the wrong length")?;
        let known = 0..vocabulary.tokens().len() as i64;
        require(
            ids.iter().chain(targets).all(|id| known.contains(id)),
            "an id is not in the vocabulary",
        )?;
        let run = |values: &[i64], of: i64| values.iter().take_while(|&&value| value == of).count();
        let (length, count) = (run(used, 1), run(weights, 1));
        let is_padded =
            |values: &[i64], from: usize, with: i64| values[from..].iter().all(|&v| v == with);
        let padded = [
            (used, length, 0),
            (segments, length, 0),
            (ids, length, pad.into()),
            (weights, count, 0),
            (positions, count, 0),
            (targets, count, 0),
        ];
        require(
            padded.iter().all(|&(values, from, with)| is_padded(values, from, with)),
            "its padding is not empty",
        )?;
        require(count > 0, "it has no mask")?;
        require(label.iter().all(|label| (0..=1).contains(label)), "its label is neither 0 nor 1")?;
        let positions = &positions[..count];
        let are_inside = positions[0] > 0 && positions[count - 1] < length as i64;
        require(
            are_inside && positions.is_sorted_by(|a, b| a < b),
            "its masks are out of order or place",
        )?;

        tokens.clear();
        tokens.extend(ids[..length].iter().map(|&id| id as u32));
        masks.clear();
        masks.extend(positions.iter().zip(targets).map(|(&at, &id)| [at as u32, id as u32]));
        // The rest is about the text before masking.
        masks.iter().for_each(|&[at, id]| tokens[at as usize] = id);
        let (specials, first_length) = (vocabulary.specials(), run(&segments[..length], 0));
        let is_special =
            |id: &u32| [specials.cls, specials.sep, specials.pad, specials.mask].contains(id);
        let is_text = |part: &[u32]| matches!(part, [text @ .., end] if *end == specials.sep && !text.is_empty() && !text.iter().any(is_special));
        let (first, second) = tokens.split_at(first_length);
        let is_first =
            matches!(first, [start, rest @ ..] if *start == specials.cls && is_text(rest));
        let is_second = if paired { is_text(second) } else { second.is_empty() };
        let is_marked = run(&segments[first_length..length], 1) == second.len();
        require(is_first && is_second && is_marked, "its [CLS], [SEP] and segments do not agree")?;
        require(!masks.iter().any(|[_, id]| is_special(id)), "a special token is masked")?;
        let continues = |at: u32| {
            let before = tokens[at as usize - 1];
            vocabulary.are_joined(before, tokens[at as usize]) && !is_special(&before)
        };
        let is_masked = |at: u32| masks.binary_search_by_key(&at, |mask| mask[0]).is_ok();
        // Only a word that is longer than all slots is masked in part.
        let is_whole = |&[at, _]: &[u32; 2]| {
            (!continues(at) || is_masked(at - 1))
                && (!continues(at + 1) || is_masked(at + 1) || count == predictions)
        };
        require(masks.iter().all(is_whole), "a word is masked in part")?;
        masks.iter().for_each(|&[at, _]| tokens[at as usize] = ids[at as usize] as u32);
        Ok(Instance { tokens, first_length, masks, random_next: label == &[1] })
    }
}

/// The values of a column, row after row.
fn flat(column: &dyn arrow_array::Array) -> std::result::Result<Vec<i64>, ArrowError> {
    let values = column.as_fixed_size_list_opt().map_or(column, |lists| lists.values());
    Ok(arrow_cast::cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().values().to_vec())
}
