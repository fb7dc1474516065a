//! A member's text, a piece at a time.

use std::io::{self, ErrorKind, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Block;
use super::unpack::Bytes;

/// Small enough that a block is still in the cache when it is parsed.
const CHUNK: usize = 1 << 18;

pub(super) struct Window {
    source: Bytes,
    /// Kept at its full length, so that reuse does not zero it again.
    buffer: Vec<u8>,
    filled: usize,
    ended: bool,
    /// The compressed stream stopped in the middle.
    cut: bool,
}

impl Window {
    /// Decodes `bytes` to UTF-8 and reads a first piece to tell their shape by.
    pub fn open(bytes: Bytes, encoding: Option<&'static Encoding>) -> io::Result<Self> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        // Passing UTF-8 through would let a named encoding win over UTF-8's own mark.
        decoder.encoding(encoding).utf8_passthru(encoding.is_none());
        decoder.bom_override(true).strip_bom(true);
        let source = Box::new(decoder.build(bytes));
        let mut window = Self { source, buffer: Vec::new(), filled: 0, ended: false, cut: false };
        window.extend()?;
        Ok(window)
    }

    pub fn unread(&self) -> &[u8] {
        &self.buffer[..self.filled]
    }

    /// Whether [`Self::unread`] reaches the end of the member.
    pub fn ended(&self) -> bool {
        self.ended
    }

    pub fn is_cut(&self) -> bool {
        self.cut
    }

    /// Reads up to a chunk, or twice what is unread, so that searching a long record from its
    /// start each time stays linear.
    pub fn extend(&mut self) -> io::Result<()> {
        let goal = CHUNK.max(2 * self.filled);
        while self.filled < goal && !self.ended {
            if self.buffer.len() <= self.filled {
                // In steps, since most members of some archives are tiny.
                self.buffer.resize((4 * self.filled).clamp(1 << 14, goal), 0);
            }
            let end = goal.min(self.buffer.len());
            match self.source.read(&mut self.buffer[self.filled..end]) {
                Ok(read) => (self.filled, self.ended) = (self.filled + read, read == 0),
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                    (self.ended, self.cut) = (true, true);
                }
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }

    /// Forgets the first `count` unread bytes.
    pub fn consume(&mut self, count: usize) {
        self.buffer.copy_within(count..self.filled, 0);
        self.filled -= count;
    }

    /// Moves the first `count` unread bytes to `block` by swapping buffers.
    pub fn hand_over(&mut self, count: usize, block: &mut Block) {
        std::mem::swap(&mut self.buffer, &mut block.bytes);
        let rest = &block.bytes[count..self.filled];
        if self.buffer.len() < rest.len() {
            self.buffer.resize(rest.len(), 0);
        }
        self.buffer[..rest.len()].copy_from_slice(rest);
        self.filled = rest.len();
    }

    /// Forgets everything up to and including the next `byte`.
    pub fn skip_past(&mut self, byte: u8) -> io::Result<()> {
        loop {
            let found = memchr::memchr(byte, self.unread());
            self.consume(found.map_or(self.filled, |at| at + 1));
            if found.is_some() || self.ended {
                return Ok(());
            }
            self.extend()?;
        }
    }
}
