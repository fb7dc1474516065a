//! The compression formats: how a stream of each starts, and its decoder.

use std::io::{self, BufRead, ErrorKind, Read};

use super::gzip;

/// Reddit's dumps need zstd's largest window.
const ZSTD_WINDOW_LOG: u32 = 31;
/// That of `xz -9`.
const XZ_WINDOW: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Codec {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Codec {
    /// That of a file that starts with `head`.
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Self::Bzip2),
            // zstd may start with a frame that is to be skipped.
            [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => [Self::Xz, Self::Zstd].into_iter().find(|codec| head.starts_with(codec.magic())),
        }
    }

    /// The first bytes of each stream.
    pub fn magic(self) -> &'static [u8] {
        match self {
            Self::Gzip => gzip::MAGIC,
            Self::Bzip2 => b"BZh",
            Self::Xz => b"\xfd7zXZ\0",
            Self::Zstd => b"\x28\xb5\x2f\xfd",
        }
    }

    /// Whether `bytes` start as a real writer starts a stream. Few of the chance occurrences of a
    /// magic number do.
    pub fn is_header(self, bytes: &[u8]) -> bool {
        bytes.starts_with(self.magic())
            && match self {
                Self::Gzip => gzip::has_known_fields(bytes),
                Self::Bzip2 => bytes.get(4..10) == Some(b"1AY&SY"),
                Self::Xz => matches!(bytes[6..], [0, 0..16, ..]),
                Self::Zstd => true,
            }
    }

    /// The most zeros that a whole stream can end in.
    pub fn last_zeros(self) -> u64 {
        match self {
            Self::Gzip => gzip::LAST_ZEROS,
            Self::Bzip2 | Self::Zstd => 6,
            Self::Xz => 0,
        }
    }

    /// The memory that the stream that starts with `head` needs, where that is much.
    pub fn window(self, head: &[u8]) -> Option<u64> {
        match self {
            Self::Gzip | Self::Bzip2 => None,
            Self::Xz => Some(XZ_WINDOW),
            Self::Zstd => Some(zstd_window(head)),
        }
    }

    /// The start of what `bytes` hold, and whether they were free of faults that far.
    pub fn try_out(self, mut bytes: &[u8]) -> (Vec<u8>, bool) {
        let mut out = Vec::new();
        while out.is_empty() && !bytes.is_empty() {
            let decoder = Decoder::new(self, &mut bytes);
            if let Err(cause) = decoder.and_then(|d| d.take(1 << 16).read_to_end(&mut out)) {
                return (out, cause.kind() == ErrorKind::UnexpectedEof);
            }
        }
        (out, true)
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

/// Decodes one stream, and takes no byte beyond it.
pub(super) enum Decoder<R: BufRead> {
    Gzip(sirocco::inflate::Reader<R>),
    Bzip2(bzip2::bufread::BzDecoder<R>),
    Xz(liblzma::bufread::XzDecoder<R>),
    Zstd(zstd::Decoder<'static, R>),
}

macro_rules! with_any {
    ($decoder:expr, $name:ident => $action:expr) => {
        match $decoder {
            Decoder::Gzip($name) => $action,
            Decoder::Bzip2($name) => $action,
            Decoder::Xz($name) => $action,
            Decoder::Zstd($name) => $action,
        }
    };
}

impl<R: BufRead> Decoder<R> {
    pub fn new(codec: Codec, bytes: R) -> io::Result<Self> {
        Ok(match codec {
            Codec::Gzip => Self::Gzip(sirocco::inflate::Reader::new(sirocco::Format::Gzip, bytes)),
            Codec::Bzip2 => Self::Bzip2(bzip2::bufread::BzDecoder::new(bytes)),
            Codec::Xz => Self::Xz(liblzma::bufread::XzDecoder::new(bytes)),
            Codec::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(bytes)?.single_frame();
                decoder.window_log_max(ZSTD_WINDOW_LOG)?;
                Self::Zstd(decoder)
            }
        })
    }

    pub fn get_ref(&self) -> &R {
        with_any!(self, decoder => decoder.get_ref())
    }

    pub fn into_inner(self) -> R {
        with_any!(self, decoder => decoder.into_inner())
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        with_any!(self, decoder => decoder.read(buffer))
    }
}
