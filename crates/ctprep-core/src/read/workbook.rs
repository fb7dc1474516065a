//! Excel workbooks. Each sheet becomes a stream of text with ASCII's own separators, which no cell
//! holds, so that the reader of tables finds its header and columns.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};

use calamine::{DataRef, Reader, SheetVisible, Xlsx, XlsxCellReader};
use zip::ZipArchive;

/// Ends a cell.
pub(super) const CELL: u8 = 0x1f;
/// Ends a row.
pub(super) const ROW: u8 = 0x1e;
/// UTF-8's byte-order mark, which keeps `--encoding` from applying to a sheet.
const UTF8: &[u8] = b"\xef\xbb\xbf";
/// Starts the only sheet of a workbook that has any cells.
pub(super) const ONLY_SHEET: &[u8] = b"\x1c\x1d\x1f";
/// Starts one of several.
pub(super) const SHEET: &[u8] = b"\x1c\x1d\x1e";

/// The most that a workbook may unpack to, and that a sheet may hold as text.
const MAX_BYTES: u64 = 1 << 30;
const MAX_COLUMNS: u32 = 1024;
/// Excel's own limit.
const MAX_ROWS: u32 = 1 << 20;

type Packed = BufReader<File>;

/// Calls `send` with the name and the text of each visible sheet that has cells.
pub(super) fn send_sheets(
    mut zip: ZipArchive<Packed>,
    send: &dyn Fn(&str, &mut dyn Read) -> io::Result<()>,
) -> io::Result<()> {
    check_size(&mut zip)?;
    let mut book = Xlsx::new(zip.into_inner()).map_err(io::Error::other)?;
    let visible = book.sheets_metadata().iter().filter(|s| s.visible == SheetVisible::Visible);
    let mut names: Vec<String> = visible.map(|sheet| sheet.name.clone()).collect();
    // A chart is a sheet without a reader. Any other fault shows when the sheet is read.
    names.retain(|name| match book.worksheet_cells_reader(name) {
        Ok(mut cells) => !matches!(cells.next_cell(), Ok(None)),
        Err(error) => !matches!(error, calamine::XlsxError::NotAWorksheet(_)),
    });
    for name in &names {
        let cells = book.worksheet_cells_reader(name).map_err(io::Error::other)?;
        let text = [UTF8, if names.len() == 1 { ONLY_SHEET } else { SHEET }].concat();
        send(
            name,
            &mut Sheet { cells, text, sent: 0, total: 0, at: (0, 0), width: 0, ended: false },
        )?;
    }
    Ok(())
}

fn too_large(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, format!("the workbook has {what}; save it as CSV"))
}

/// The library holds all strings in memory, so the sizes that the file declares are checked first.
fn check_size(zip: &mut ZipArchive<Packed>) -> io::Result<()> {
    if zip.decompressed_size().is_some_and(|size| size > u128::from(MAX_BYTES)) {
        return Err(too_large("more than 1 GiB"));
    }
    let mut left = MAX_BYTES;
    for index in 0..zip.len() {
        let entry = zip.by_index(index)?;
        let declared = entry.size();
        left = left.checked_sub(declared).ok_or_else(|| too_large("more than 1 GiB"))?;
        if io::copy(&mut entry.take(declared + 1), &mut io::sink())? > declared {
            return Err(io::Error::other("a part is larger than it says"));
        }
    }
    Ok(())
}

struct Sheet<'a> {
    cells: XlsxCellReader<'a, Packed>,
    /// Text that is ready, of which `sent` bytes have been read.
    text: Vec<u8>,
    sent: usize,
    total: u64,
    /// The row and column that the text has reached.
    at: (u32, u32),
    /// The last column with a value so far, to which rows are filled up.
    width: u32,
    ended: bool,
}

impl Sheet<'_> {
    fn move_to_column(&mut self, column: u32) {
        self.text.extend((self.at.1..column).map(|_| CELL));
        self.at.1 = self.at.1.max(column);
    }

    fn end_row(&mut self) {
        self.move_to_column(self.width);
        self.text.push(ROW);
        self.at = (self.at.0 + 1, 0);
    }

    /// Adds the next cell to the text.
    fn advance(&mut self) -> io::Result<()> {
        let Some(cell) = self.cells.next_cell().map_err(io::Error::other)? else {
            self.end_row();
            self.ended = true;
            return Ok(());
        };
        let ((row, column), value) = (cell.get_position(), cell.get_value());
        if matches!(value, DataRef::Empty | DataRef::Error(_)) {
            return Ok(());
        } else if column >= MAX_COLUMNS || row >= MAX_ROWS {
            return Err(too_large("more than 1,024 columns or 1,048,576 rows"));
        } else if (row, column) < self.at {
            return Err(io::Error::other("its cells are out of order"));
        }
        while self.at.0 < row {
            // Far apart, empty rows are not filled up, or a tiny file could give a gigabyte.
            let width = std::mem::take(&mut self.width);
            self.width = if row - self.at.0 > 1000 && self.at.1 == 0 { 0 } else { width };
            self.end_row();
            self.width = width;
        }
        self.move_to_column(column);
        self.width = self.width.max(column);
        spell(value, &mut self.text)
    }
}

fn spell(value: &DataRef, out: &mut Vec<u8>) -> io::Result<()> {
    let text = match value {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text,
        DataRef::SharedString(text) => *text,
        DataRef::Int(number) => return write!(out, "{number}"),
        // Excel keeps 15 digits, so a longer id must not look like a real one.
        DataRef::Float(number) if number.abs() >= 1e15 => return write!(out, "{number:.14e}"),
        DataRef::Float(number) => return write!(out, "{number}"),
        DataRef::Bool(flag) => return write!(out, "{flag}"),
        // Excel's last day is in the year 9999.
        DataRef::DateTime(time) if !(0.0..3e6).contains(&time.as_f64()) => "",
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let date = format!("{year}-{month:02}-{day:02}");
            let clock = format!("{hour:02}:{minute:02}:{second:02}.{milli:03}");
            return match time.as_f64() {
                ..1.0 => write!(out, "{clock}"),
                days if days.fract() == 0.0 => write!(out, "{date}"),
                _ => write!(out, "{date} {clock}"),
            };
        }
        DataRef::Empty | DataRef::Error(_) => "",
    };
    out.extend(text.bytes().map(|byte| if byte == CELL || byte == ROW { b' ' } else { byte }));
    Ok(())
}

impl Read for Sheet<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.sent == self.text.len() {
            self.text.clear();
            self.sent = 0;
            while !self.ended && self.text.len() < buffer.len() {
                self.advance()?;
            }
            // Many cells may share one long string.
            self.total += self.text.len() as u64;
            if self.total > MAX_BYTES {
                return Err(too_large("more than 1 GiB"));
            }
        }
        let read = (&self.text[self.sent..]).read(buffer)?;
        self.sent += read;
        Ok(read)
    }
}
