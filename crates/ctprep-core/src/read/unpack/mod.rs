//! Takes compression and archives off a file, layer by layer, by their magic numbers.

mod archives;
mod codec;
mod compressed;
mod gzip;
mod streams;

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};

use crate::error::{Error, InFile, Result};
use crate::job::{Budget, Lease};
use archives::{Entries, is_tar};
use codec::Codec;
use compressed::Compressed;
use streams::Streams;

/// The most layers of compression and archives around a member.
const MAX_LAYERS: usize = 8;

pub(super) type Bytes = Box<dyn Read + Send>;

pub(super) enum Member {
    Bytes(Bytes),
    Parquet(File),
}

/// The error for a member that cannot be read on.
pub(super) fn corrupt(name: &str, cause: &io::Error) -> Error {
    if cause.raw_os_error().is_some() || cause.kind() == io::ErrorKind::Unsupported {
        return Error::input(name, cause);
    }
    Error::input(name, format!("the file is corrupt ({cause})"))
}

/// Something still to unpack, and how many layers were around it.
enum Layer {
    Stream {
        name: String,
        bytes: Bytes,
        file: Option<File>,
        depth: usize,
    },
    Archive {
        name: String,
        entries: Entries,
        depth: usize,
    },
    /// What follows a cut stream, if there turns out to be one.
    Rest {
        name: String,
        rest: Receiver<Compressed>,
        depth: usize,
    },
}

pub(super) struct Members {
    layers: Vec<Layer>,
    consumed: Arc<AtomicU64>,
    /// Lends the memory for a large window, if there is a bound.
    pub budget: Option<Arc<Budget>>,
    window: Option<Lease>,
}

impl Members {
    pub fn open(path: &Path) -> Result<Self> {
        let (bytes, file): (Bytes, _) = if path.as_os_str() == "-" {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path).reading(path)?;
            let seekable = file.metadata().is_ok_and(|m| m.is_file()).then(|| file.try_clone());
            (Box::new(file), seekable.transpose().reading(path)?)
        };
        let consumed = Arc::default();
        let bytes = Box::new(Counted { inner: bytes, count: Arc::clone(&consumed) });
        let name = path.display().to_string();
        let layers = vec![Layer::Stream { name, bytes, file, depth: 0 }];
        Ok(Self { layers, consumed, budget: None, window: None })
    }

    pub fn consumed(&self) -> u64 {
        self.consumed.load(Relaxed)
    }

    pub fn next(&mut self) -> Result<Option<(String, Member)>> {
        while let Some(layer) = self.layers.pop() {
            match layer {
                Layer::Stream { name, bytes, file, depth } => {
                    if depth > MAX_LAYERS {
                        let cause = format!("packed in more than {MAX_LAYERS} layers; unpack it");
                        return Err(Error::input(name, cause));
                    }
                    if let Some(member) = self.peel(&name, bytes, file, depth + 1)? {
                        return Ok(Some((name, member)));
                    }
                }
                Layer::Archive { name, entries, depth } => match entries.recv() {
                    Ok(Ok((entry, bytes))) => {
                        let inner = format!("{name}/{entry}");
                        self.layers.push(Layer::Archive { name, entries, depth });
                        self.layers.push(Layer::Stream { name: inner, bytes, file: None, depth });
                    }
                    Ok(Err(cause)) => {
                        return Ok(Some((name, Member::Bytes(Box::new(Failed(cause))))));
                    }
                    Err(_finished) => {}
                },
                Layer::Rest { name, rest, depth } => {
                    if let Ok(file) = rest.try_recv() {
                        let piece = format!("{name} (from byte {})", file.position());
                        self.decompress(&name, piece, file, depth)?;
                    }
                }
            }
        }
        Ok(None)
    }

    /// Gives the member if `bytes` is one. Otherwise puts what is inside on the stack.
    fn peel(
        &mut self,
        name: &str,
        mut bytes: Bytes,
        file: Option<File>,
        depth: usize,
    ) -> Result<Option<Member>> {
        let mut head = Vec::new();
        if let Err(cause) = bytes.by_ref().take(512).read_to_end(&mut head) {
            bytes = Box::new(Failed(cause));
        }
        let whole = Box::new(Cursor::new(head.clone()).chain(bytes));
        if let Some(codec) = Codec::of(&head) {
            if let Some(window) = codec.window(&head) {
                self.reserve(name, window)?;
            }
            let file = Compressed::new(codec, whole);
            return self.decompress(name, name.to_owned(), file, depth).map(|()| None);
        }
        let seekable = |kind: &str| {
            let cause = format!("a {kind} file must lie on the disk, in no archive or pipe");
            let mut file = file.ok_or_else(|| Error::input(name, cause))?;
            file.rewind().reading(name).map(|()| file)
        };
        let entries = match head[..] {
            [b'P', b'A', b'R', b'1', ..] => return Ok(Some(Member::Parquet(seekable("Parquet")?))),
            [b'P', b'K', 3, 4, ..] => {
                let zip = zip::ZipArchive::new(BufReader::new(seekable("zip")?)).reading(name)?;
                let has = |name| zip.index_for_name(name).is_some();
                if has("xl/workbook.xml") {
                    archives::of_workbook(zip)
                } else if has("[Content_Types].xml") || has("mimetype") {
                    return Err(Error::input(
                        name,
                        "a spreadsheet or document; save it as .xlsx or CSV",
                    ));
                } else {
                    archives::of_zip(zip)
                }
            }
            _ if is_tar(&head) => archives::of_tar(whole),
            _ => return Ok(Some(Member::Bytes(whole))),
        };
        self.layers.push(Layer::Archive { name: name.to_owned(), entries, depth });
        Ok(None)
    }

    /// Puts the text of `file` on the stack under the name `piece`, up to any cut in it.
    fn decompress(
        &mut self,
        name: &str,
        piece: String,
        file: Compressed,
        depth: usize,
    ) -> Result<()> {
        let (sender, rest) = channel();
        let bytes = Box::new(Streams::new(file, sender).reading(name)?);
        self.layers.push(Layer::Rest { name: name.to_owned(), rest, depth });
        self.layers.push(Layer::Stream { name: piece, bytes, file: None, depth });
        Ok(())
    }

    /// Waits until a decompressor may have this much memory.
    fn reserve(&mut self, name: &str, bytes: u64) -> Result<()> {
        self.window = None;
        if self.budget.as_ref().is_some_and(|budget| bytes > budget.size()) {
            let need = format!("unpacking it takes {} MiB; raise --memory", bytes >> 20);
            return Err(Error::Option(format!("{name}: {need}")));
        }
        self.window = self.budget.as_ref().map(|budget| budget.lease(bytes));
        Ok(())
    }
}

/// Whether `head` starts an archive or a compressed file.
fn is_packed(head: &[u8]) -> bool {
    Codec::of(head).is_some() || is_tar(head)
}

struct Counted<R> {
    inner: R,
    count: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&read| {
            self.count.fetch_add(read as u64, Relaxed);
        })
    }
}

/// Gives an error met early to whoever reads that far.
struct Failed(io::Error);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        let kind = self.0.kind();
        Err(std::mem::replace(&mut self.0, kind.into()))
    }
}
