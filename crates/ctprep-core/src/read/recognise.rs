//! Decides what a member is, and so what cuts it into blocks.

use std::io;

use encoding_rs::Encoding;

use super::block::Item;
use super::companions::{self, Script};
use super::fields::{Choice, Field, Wanted};
use super::table::Table;
use super::unpack::{self, Member};
use super::window::Window;
use super::{Block, Splitter, json, paired, parquet, workbook};
use crate::error::{Error, InFile, Result};

/// A member's splitter, and its shape if the file as a whole shows one.
type Recognised = (Box<dyn Splitter>, Option<&'static str>);

/// What is known of one input besides the member at hand.
#[derive(Default)]
pub(super) struct Surroundings {
    pub encoding: Option<&'static Encoding>,
    /// Tables or JSON lie in the same folder, or came earlier in the same archive.
    pub has_exports: bool,
    /// The sheet that gave labelled posts.
    labelled_sheet: Option<String>,
}

/// Stands for a member that holds no posts, with what it is and how many notices it counts as.
struct PassedOver(&'static str, usize);

impl Splitter for PassedOver {
    fn fill(&mut self, block: &mut Block) -> io::Result<bool> {
        block.items.push((1, Item::PassedOver(self.0)));
        block.items.extend((0..self.1).map(|_| (1, Item::Notice)));
        Ok(false)
    }
}

fn plain(splitter: impl Splitter + 'static) -> Result<Recognised> {
    Ok((Box::new(splitter), None))
}

impl Surroundings {
    pub fn recognise(&mut self, name: &str, member: Member, wanted: &Wanted) -> Result<Recognised> {
        let mut window = match member {
            Member::Parquet(file) => {
                return plain(parquet::Rows::open(file, wanted).reading(name)?);
            }
            Member::Bytes(bytes) => {
                Window::open(bytes, self.encoding).map_err(|e| unpack::corrupt(name, &e))?
            }
        };
        if [workbook::ONLY_SHEET, workbook::SHEET]
            .iter()
            .any(|sign| window.unread().starts_with(sign))
        {
            return self.sheet(name, window, wanted);
        }
        let (text, has_exports) = (window.unread(), self.has_exports);
        self.has_exports |= companions::is_export(name);
        refuse_other_formats(&text[..text.len().min(4096)]).reading(name)?;
        if window.ended() && text.trim_ascii().is_empty() && paired::labels_of(name).is_none() {
            return plain(json::Lines::new(window));
        } else if let Some(labels) = paired::labels_of(name) {
            return plain(paired::Pair::open(name, window, labels, wanted)?);
        } else if paired::is_labels(name, text) {
            return plain(PassedOver("the labels of a *_text.txt", 0));
        } else if companions::is_includes(name) {
            return plain(PassedOver("academictwitteR's users or errors", 1));
        }
        match companions::script(name, text) {
            Some(Script::Other) => {
                return plain(PassedOver("a script, or another part of an X archive", 0));
            }
            Some(Script::Posts(start)) => {
                window.consume(start);
                return Ok((Box::new(json::Values::new(window)), Some("X personal archive")));
            }
            None => {}
        }
        match json::framing(text) {
            Some(json::Framing::Lines) => return plain(json::Lines::new(window)),
            Some(json::Framing::Values) => return plain(json::Values::new(window)),
            None => {}
        }
        let is_list = json::is_list(text);
        let other = if companions::is_log(name, text) {
            Some("a log")
        } else {
            (has_exports && companions::is_notes(name, text, window.ended())).then_some(
                "taken for notes, since it lies beside exports (name it alone to read it)",
            )
        };
        match (Table::open(window, wanted, false), other) {
            (Ok(table), _) if table.has_named_text() && !table.is_narrow() => plain(table),
            (_, Some(what)) => plain(PassedOver(what, 0)),
            _ if is_list => {
                let cause = "a JSON list of strings, numbers or lists; save each post as an \
                             object such as {\"text\": \"...\"}, or as a row of CSV";
                Err(Error::input(name, cause))
            }
            (table, None) => plain(table.reading(name)?),
        }
    }

    /// Among several sheets, only those that name a text column hold posts.
    fn sheet(&mut self, name: &str, mut window: Window, wanted: &Wanted) -> Result<Recognised> {
        let is_alone = window.unread().starts_with(workbook::ONLY_SHEET);
        window.consume(workbook::SHEET.len());
        let table = match Table::open(window, wanted, true) {
            Ok(table) if is_alone || table.has_named_text() => table,
            Err(cause) if is_alone || cause.contains("may be the label") => {
                return Err(Error::input(name, cause));
            }
            _ => return plain(PassedOver("a sheet without the columns (see --text-column)", 0)),
        };
        if *wanted.choice(Field::Label) != Choice::Nowhere
            && let Some(first) = self.labelled_sheet.replace(name.to_owned())
        {
            let cause =
                format!("both this sheet and {first} have labels; save the one you mean alone");
            return Err(Error::input(name, cause));
        }
        plain(table)
    }
}

/// Fails for what would otherwise be read as lines of text.
fn refuse_other_formats(start: &[u8]) -> std::result::Result<(), &'static str> {
    let opening = start.trim_ascii_start().iter().take(16).map(u8::to_ascii_lowercase);
    let opening: Vec<u8> = opening.collect();
    let starts = |signs: &[&str]| signs.iter().any(|sign| opening.starts_with(sign.as_bytes()));
    if start.starts_with(b"\xd0\xcf\x11\xe0") {
        Err("an old or encrypted Office file; save it as .xlsx or CSV")
    } else if memchr::memchr_iter(0, start).count() > 2.max(start.len() / 500)
        && !start.starts_with(b"{")
    {
        Err("not text, nor of any shape that ctprep reads. For UTF-16 without a byte-order mark, \
             pass --encoding utf-16")
    } else if starts(&["<!doctype", "<html", "<?xml", "%pdf-"]) {
        Err("a web page, XML or PDF; export the posts as JSON or CSV")
    } else if starts(&["version https://"]) {
        Err("a Git LFS pointer; fetch the file itself with `git lfs pull`")
    } else if starts(&["[{'", "[{u'", "{'", "{u'"]) {
        Err("Python's own spelling of objects; write them with json.dumps")
    } else {
        Ok(())
    }
}
