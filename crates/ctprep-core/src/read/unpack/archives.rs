//! The files in a tar or a zip.
//!
//! Archive libraries lend their entries, and a reader must own its bytes to move between threads. So
//! a thread walks the archive and passes each entry through a pipe. It ends when the reader is dropped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};

use super::Bytes;
use crate::read::companions::{is_clutter, is_no_data};
use crate::read::workbook;

const TAR_BLOCK: u64 = 512;

/// Each file's name and bytes, or why the archive cannot be read on.
pub(super) type Entries = Receiver<io::Result<(String, Bytes)>>;

pub(super) fn is_tar(head: &[u8]) -> bool {
    head.get(257..262) == Some(b"ustar") && head.contains(&0)
}

pub(super) fn of_tar(bytes: Bytes) -> Entries {
    walk(move |outlet| send_tars(BufReader::with_capacity(1 << 16, bytes), outlet))
}

pub(super) fn of_zip(mut zip: zip::ZipArchive<BufReader<File>>) -> Entries {
    walk(move |outlet| {
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index)?;
            if entry.is_file() {
                let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
                outlet.send(&name, &mut entry)?;
            }
        }
        Ok(())
    })
}

pub(super) fn of_workbook(zip: zip::ZipArchive<BufReader<File>>) -> Entries {
    walk(move |outlet| {
        workbook::send_sheets(zip, &|name, sheet| outlet.send(name, sheet).map(drop))
    })
}

fn walk(send_all: impl FnOnce(&Outlet) -> io::Result<()> + Send + 'static) -> Entries {
    let (sender, entries) = sync_channel(0);
    let outlet = Outlet(sender);
    std::thread::spawn(move || {
        send_all(&outlet).map_err(|cause| outlet.0.send(Err(cause)).is_ok())
    });
    entries
}

struct Outlet(SyncSender<io::Result<(String, Bytes)>>);

impl Outlet {
    /// False if the entry failed. Its reader gets that error, and so takes no half record for whole.
    fn send(&self, name: &str, entry: &mut dyn Read) -> io::Result<bool> {
        let is_other = |part| !["", ".", ".."].contains(&part) && is_clutter(part);
        if name.split('/').any(is_other) || is_no_data(name) {
            return Ok(true);
        }
        let ((reader, mut writer), (failure, failed)) = (io::pipe()?, channel());
        let bytes = Box::new(reader.chain(Failure(failed)));
        self.0.send(Ok((name.to_owned(), bytes))).map_err(|_| ErrorKind::BrokenPipe)?;
        match io::copy(&mut BufReader::with_capacity(1 << 16, entry), &mut writer) {
            // A broken pipe is a reader that stopped early.
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                failure.send(cause).map(|()| false).map_err(|unheard| unheard.0)
            }
            _ => Ok(true),
        }
    }
}

/// Any number of tars end to end, each with zeros after it.
fn send_tars(mut bytes: impl BufRead, outlet: &Outlet) -> io::Result<()> {
    loop {
        let mut head = Vec::new();
        let end = bytes.by_ref().take(TAR_BLOCK).read_to_end(&mut head);
        let mut whole = Cursor::new(&head).chain(&mut bytes);
        if end? == 0 {
            return Ok(());
        } else if !is_tar(&head) {
            return outlet.send("(after its end)", &mut whole).map(drop);
        }
        for entry in tar::Archive::new(Unfinished(whole)).entries()? {
            let mut entry = entry?;
            if entry.header().entry_type().is_file() {
                let name = entry.path()?.display().to_string();
                if !outlet.send(&name, &mut entry)? {
                    return Ok(());
                }
            }
        }
        while let zeros @ 1.. = bytes.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
            bytes.consume(zeros);
        }
    }
}

/// A whole tar ends in zeros, at which the library stops. It has no error kind for a cut one.
struct Unfinished<R>(R);

impl<R: Read> Read for Unfinished<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(ErrorKind::UnexpectedEof.into()),
            read => Ok(read),
        }
    }
}

/// The end of an entry: nothing, or the error that ended it.
struct Failure(Receiver<io::Error>);

impl Read for Failure {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.try_recv().map_or(Ok(0), Err)
    }
}
