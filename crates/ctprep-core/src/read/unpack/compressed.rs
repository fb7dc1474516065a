//! Hands a decoder the bytes of one stream and no others.
//!
//! A writer that is killed leaves a stream unfinished. What follows is the next stream, if the writer
//! was started again, or zeros, if the machine lost power. A decoder would make plausible text of
//! either, so its input must end there.

use std::io::{self, BufRead, ErrorKind, Read};

use super::codec::Codec;
use super::{Bytes, is_packed};

/// More than any header.
const HEADER: usize = 16;
/// Enough of a stream to try it out: more than a block of zstd.
const TRIAL: usize = 132 << 10;
const ZEROS: &[u8] = &[0; 4096];

/// How far the current stream has come.
#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Starting,
    Inside,
    /// It got the few zeros that may be its own end, and this many more follow.
    Padded(u64),
    /// It has had all its bytes, with or without such zeros.
    Ended {
        padded: bool,
    },
}

pub(super) struct Compressed {
    pub codec: Codec,
    inner: Bytes,
    /// Why `inner` gave no more, once it has not: `Ok` at its proper end.
    end: Option<io::Result<()>>,
    buffer: Box<[u8]>,
    /// The buffer is unread from `next` to `filled`, and surely the stream's up to `cleared`.
    next: usize,
    cleared: usize,
    filled: usize,
    /// Zeros that were taken off the buffer and are still to be handed over.
    zeros: u64,
    state: State,
    taken: u64,
    head: Vec<u8>,
    holds_files: Option<bool>,
}

impl Compressed {
    pub fn new(codec: Codec, inner: Bytes) -> Self {
        Self {
            codec,
            inner,
            end: None,
            buffer: vec![0; 2 * TRIAL].into(),
            next: 0,
            cleared: 0,
            filled: 0,
            zeros: 0,
            state: State::Starting,
            taken: 0,
            head: Vec::new(),
            holds_files: None,
        }
    }

    /// How many bytes of the file lie before the unread ones.
    pub fn position(&self) -> u64 {
        self.taken - self.unread().len() as u64
    }

    /// Whether the stream was given zeros that may not be its own.
    pub fn has_had_zeros(&self) -> bool {
        matches!(self.state, State::Padded(_) | State::Ended { padded: true })
    }

    /// Whether the stream has had all its bytes, so that a fault in it is a cut.
    pub fn has_run_out(&mut self) -> io::Result<bool> {
        Ok(self.has_ended() || self.has_had_zeros() && self.is_at_boundary()?)
    }

    fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended { .. })
    }

    /// Goes past any padding to the next stream. False if there is none.
    pub fn next_stream(&mut self) -> io::Result<bool> {
        self.skip(|byte| byte == 0 || byte.is_ascii_whitespace())?;
        (self.state, self.zeros, self.cleared) = (State::Starting, 0, self.next);
        if self.unread().is_empty() {
            self.end.replace(Ok(())).transpose()?;
        }
        Ok(!self.unread().is_empty())
    }

    fn unread(&self) -> &[u8] {
        &self.buffer[self.next..self.filled]
    }

    /// Reads until `count` bytes are unread, or there are no more.
    fn look_ahead(&mut self, count: usize) -> io::Result<()> {
        if self.unread().len() >= count || self.end.is_some() {
            return Ok(());
        }
        self.buffer.copy_within(self.next..self.filled, 0);
        (self.next, self.cleared, self.filled) = (0, 0, self.filled - self.next);
        while self.filled < count && self.end.is_none() {
            match self.inner.read(&mut self.buffer[self.filled..]) {
                Ok(0) => self.end = Some(Ok(())),
                Ok(read) => {
                    let room = TRIAL - self.head.len();
                    self.head.extend(&self.buffer[self.filled..][..read.min(room)]);
                    (self.filled, self.taken) = (self.filled + read, self.taken + read as u64);
                }
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                    self.end = Some(Err(cause))
                }
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }

    /// Passes the bytes that are `padding`, and counts them.
    fn skip(&mut self, padding: impl Fn(u8) -> bool) -> io::Result<u64> {
        let mut skipped = 0;
        loop {
            self.look_ahead(HEADER)?;
            let run = self.unread().iter().take_while(|&&byte| padding(byte)).count();
            (self.next, skipped) = (self.next + run, skipped + run as u64);
            self.cleared = self.next;
            if run == 0 {
                return Ok(skipped);
            }
        }
    }

    /// Whether the file ends here, or another stream starts.
    fn is_at_boundary(&mut self) -> io::Result<bool> {
        let codec = self.codec;
        if !codec.is_header(self.unread()) {
            return Ok(self.unread().is_empty());
        }
        self.look_ahead(TRIAL)?;
        // What is compressed twice is copied as it is, so the streams of inner files show through.
        if *self.holds_files.get_or_insert_with(|| is_packed(&codec.try_out(&self.head).0)) {
            return Ok(false);
        }
        // Only these have headers so short that chance makes them.
        if matches!(codec, Codec::Gzip | Codec::Zstd) {
            let ahead = &self.unread()[..self.unread().len().min(TRIAL)];
            let mut others = memchr::memmem::find_iter(ahead, codec.magic()).skip(1);
            let end = others.find(|&at| codec.is_header(&ahead[at..])).unwrap_or(ahead.len());
            let (text, is_sound) = codec.try_out(without_last_zeros(&ahead[..end]));
            return Ok(is_sound && is_like_text(&text));
        }
        Ok(true)
    }

    /// Decides about the next bytes, once those before them are handed over.
    fn advance(&mut self) -> io::Result<()> {
        let zeros = self.skip(|byte| byte == 0)?;
        if zeros > 0 && (self.unread().is_empty() || self.codec.is_header(self.unread())) {
            self.zeros = zeros.min(self.codec.last_zeros());
            self.state = State::Padded(zeros - self.zeros);
        } else if self.state != State::Starting && self.is_at_boundary()? {
            self.state = State::Ended { padded: self.has_had_zeros() };
        } else {
            self.zeros = if let State::Padded(more) = self.state { more } else { zeros };
            self.state = State::Inside;
            let (unread, magic) = (self.unread(), self.codec.magic());
            // The end of the buffer may hold half of a magic number.
            let whole = unread.len() - if self.end.is_some() { 0 } else { magic.len() };
            let found = unread.get(1..).and_then(|rest| memchr::memmem::find(rest, magic));
            let stretch = &unread[..found.map_or(whole, |at| at + 1)];
            self.cleared = self.next + without_last_zeros(stretch).len();
        }
        Ok(())
    }
}

fn without_last_zeros(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |at| at + 1)]
}

/// Random bytes decode to control characters, or to one byte over and over.
fn is_like_text(bytes: &[u8]) -> bool {
    let controls = bytes.iter().filter(|byte| matches!(byte, 1..9 | 14..32)).count();
    controls * 50 <= bytes.len() && (bytes.len() < 16 || bytes.iter().any(|&byte| byte != bytes[0]))
}

impl BufRead for Compressed {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.zeros == 0 && self.next == self.cleared && !self.has_ended() {
            self.advance()?;
        }
        Ok(match self.zeros {
            0 => &self.buffer[self.next..self.cleared],
            zeros => &ZEROS[..zeros.min(ZEROS.len() as u64) as usize],
        })
    }

    fn consume(&mut self, count: usize) {
        match self.zeros {
            0 => self.next += count,
            _ => self.zeros -= count as u64,
        }
    }
}

impl Read for Compressed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&read| self.consume(read))
    }
}
