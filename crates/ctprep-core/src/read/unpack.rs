//! Takes compression and archives off a file, layer by layer, by their magic numbers.

use std::fs::File;
use std::io::{self, BufReader, Cursor, ErrorKind, PipeReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, sync_channel};

use super::gzip::Gzip;
use super::inputs::is_clutter;
use crate::error::{Error, InFile, Result};
use crate::job::{Budget, Lease};

/// The most layers of compression and archives around a member.
const MAX_LAYERS: usize = 8;
/// Reddit's dumps need zstd's largest window.
const ZSTD_WINDOW_LOG: u32 = 31;
/// That of `xz -9`.
const XZ_WINDOW: u64 = 64 << 20;

pub(super) type Bytes = Box<dyn Read + Send>;

pub(super) enum Member {
    Bytes(Bytes),
    Parquet(File),
}

/// The error for a member that cannot be read on.
pub(super) fn corrupt(name: &str, cause: &io::Error) -> Error {
    match cause.raw_os_error() {
        Some(_) => Error::input(name, cause),
        None => Error::input(name, format!("the file is corrupt ({cause})")),
    }
}

/// Something still to unpack, and how many layers were around it.
enum Layer {
    Stream { name: String, bytes: Bytes, file: Option<File>, depth: usize },
    Archive { name: String, entries: Receiver<io::Result<(String, PipeReader)>>, depth: usize },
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
                    Ok(Ok((entry, pipe))) => {
                        let inner = format!("{name}/{entry}");
                        self.layers.push(Layer::Archive { name, entries, depth });
                        let bytes = Box::new(pipe);
                        self.layers.push(Layer::Stream { name: inner, bytes, file: None, depth });
                    }
                    Ok(Err(cause)) => {
                        return Ok(Some((name, Member::Bytes(Box::new(Failed(cause))))));
                    }
                    Err(_finished) => {}
                },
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
        let whole = Cursor::new(head.clone()).chain(bytes);
        let buffered = |whole| BufReader::with_capacity(1 << 16, whole);
        let seekable = |kind: &str| {
            let cause = format!("a {kind} file must lie on the disk, in no archive or pipe");
            let mut file = file.ok_or_else(|| Error::input(name, cause))?;
            file.rewind().reading(name).map(|()| file)
        };
        let bytes: Bytes = match head[..] {
            [0x1f, 0x8b, ..] => Box::new(Gzip::new(buffered(whole))),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
                Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(whole)))
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                self.reserve(name, XZ_WINDOW)?;
                Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(buffered(whole)))
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                self.reserve(name, zstd_window(&head))?;
                let mut decoder = zstd::Decoder::with_buffer(buffered(whole)).reading(name)?;
                decoder.window_log_max(ZSTD_WINDOW_LOG).reading(name)?;
                Box::new(decoder)
            }
            [b'P', b'A', b'R', b'1', ..] => return Ok(Some(Member::Parquet(seekable("Parquet")?))),
            [b'P', b'K', 3, 4, ..] => {
                let zip = zip::ZipArchive::new(BufReader::new(seekable("zip")?)).reading(name)?;
                if zip
                    .index_for_name("[Content_Types].xml")
                    .or(zip.index_for_name("mimetype"))
                    .is_some()
                {
                    return Err(Error::input(name, "a spreadsheet or document; save it as CSV"));
                }
                self.open_archive(name, depth, move |send| send_zip(zip, send));
                return Ok(None);
            }
            _ if head.get(257..262) == Some(b"ustar") && head.contains(&0) => {
                self.open_archive(name, depth, move |send| send_tar(buffered(whole), send));
                return Ok(None);
            }
            _ => return Ok(Some(Member::Bytes(Box::new(whole)))),
        };
        self.layers.push(Layer::Stream { name: name.to_owned(), bytes, file: None, depth });
        Ok(None)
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

    /// Archive libraries lend their entries, and a reader must own its bytes to move between
    /// threads. So a thread walks the archive and passes each entry through a pipe. It ends when
    /// the reader is dropped.
    fn open_archive(
        &mut self,
        name: &str,
        depth: usize,
        walk: impl FnOnce(&SendEntry) -> io::Result<()> + Send + 'static,
    ) {
        let (sender, entries) = sync_channel(0);
        let failures = sender.clone();
        let send = move |name: &str, entry: &mut dyn Read| {
            if name.split('/').any(|part| !["", ".", ".."].contains(&part) && is_clutter(part)) {
                return Ok(());
            }
            let (reader, mut writer) = io::pipe()?;
            sender.send(Ok((name.to_owned(), reader))).map_err(|_| ErrorKind::BrokenPipe)?;
            match io::copy(&mut BufReader::with_capacity(1 << 16, entry), &mut writer) {
                // The member's reader may stop early, as at the padding of an inner tar.
                Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
                result => result.map(drop),
            }
        };
        std::thread::spawn(move || walk(&send).map_err(|cause| failures.send(Err(cause)).is_ok()));
        self.layers.push(Layer::Archive { name: name.to_owned(), entries, depth });
    }
}

/// The memory that a zstd frame needs: its window (RFC 8878, 3.1.1.1.2), or its content if less.
fn zstd_window(head: &[u8]) -> u64 {
    let content = zstd::zstd_safe::get_frame_content_size(head).ok().flatten();
    let window = match *head {
        [0x28, _, _, _, flags, size, ..] if flags & 0x20 == 0 => {
            Some((8 + u64::from(size & 7)) << (7 + (size >> 3)))
        }
        _ => None,
    };
    window.into_iter().chain(content).min().unwrap_or(0).min(1 << ZSTD_WINDOW_LOG)
}

type SendEntry = dyn Fn(&str, &mut dyn Read) -> io::Result<()>;

fn send_tar(bytes: impl Read, send: &SendEntry) -> io::Result<()> {
    let mut archive = tar::Archive::new(Watched { inner: bytes, ended: false });
    let walked = archive.entries()?.try_for_each(|entry| {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            let name = entry.path()?.display().to_string();
            send(&name, &mut entry)?;
        }
        Ok(())
    });
    // A whole tar ends in zeros, at which the library stops. It has no error kind for a cut one.
    let mut rest = archive.into_inner();
    if rest.ended {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    // Reading on lets a compressor around the tar compare its checksum.
    walked.and_then(|()| io::copy(&mut rest, &mut io::sink()).map(drop))
}

fn send_zip(mut zip: zip::ZipArchive<BufReader<File>>, send: &SendEntry) -> io::Result<()> {
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index)?;
        if entry.is_file() {
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            send(&name, &mut entry)?;
        }
    }
    Ok(())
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

/// Remembers whether its reader ran out.
struct Watched<R> {
    inner: R,
    ended: bool,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&read| self.ended |= read == 0 && !buffer.is_empty())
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
