//! A compressed file is any number of streams end to end, as `cat` and collectors that append make it.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::sync::mpsc::Sender;

use super::codec::{Codec, Decoder};
use super::compressed::Compressed;

/// Reads streams up to the end of the file, or up to one that is cut. That ends in `UnexpectedEof`.
pub(super) struct Streams {
    /// Empty after the end.
    decoder: Option<Decoder<Compressed>>,
    /// Text that is decoded but not yet read.
    held: VecDeque<u8>,
    /// Gets the rest of the file, if streams follow a cut one.
    rest: Sender<Compressed>,
}

impl Streams {
    pub fn new(file: Compressed, rest: Sender<Compressed>) -> io::Result<Self> {
        Ok(Self { decoder: Some(Decoder::new(file.codec, file)?), held: VecDeque::new(), rest })
    }

    /// Only gzip's decoder makes text of a few zeros. That text is held until the stream proves it.
    fn decode(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(decoder) = &mut self.decoder else { return Ok(0) };
        loop {
            let read = decoder.read(buffer)?;
            let file = decoder.get_ref();
            let is_unproven = read > 0 && file.codec == Codec::Gzip && file.has_had_zeros();
            if !is_unproven && self.held.is_empty() {
                return Ok(read);
            }
            self.held.extend(&buffer[..read]);
            if !is_unproven {
                return self.held.read(buffer);
            }
        }
    }
}

impl Read for Streams {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.held.is_empty() || buffer.is_empty() {
            return self.held.read(buffer);
        }
        loop {
            let outcome = self.decode(buffer);
            if let Ok(1..) = outcome {
                return outcome;
            }
            let Some(mut file) = self.decoder.take().map(Decoder::into_inner) else { return Ok(0) };
            if let Err(cause) = outcome {
                self.held.clear();
                if !file.has_run_out()? {
                    return Err(cause);
                }
                if file.next_stream()? {
                    // Nobody listens if the whole reader was dropped.
                    let _ = self.rest.send(file);
                }
                return Err(ErrorKind::UnexpectedEof.into());
            }
            if file.next_stream()? {
                self.decoder = Some(Decoder::new(file.codec, file)?);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use proptest::prelude::*;

    use super::*;

    const TEXT: &str = "([a-e ]{0,9}|same old words){0,60}";

    /// Gives its bytes a few at a time, as a pipe may.
    struct Trickle(Cursor<Vec<u8>>, u64);

    impl Read for Trickle {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            (&mut self.0).take(self.1).read(buffer)
        }
    }

    fn gzip(text: &[u8], level: u32) -> Vec<u8> {
        let level = flate2::Compression::new(level);
        let mut stream = flate2::GzBuilder::new().filename("a").write(Vec::new(), level);
        stream.write_all(text).and_then(|()| stream.finish()).unwrap()
    }

    /// The text, and whether it ended in a cut.
    fn outcome(mut reader: impl Read) -> (Vec<u8>, bool) {
        let mut text = Vec::new();
        let error = reader.read_to_end(&mut text).err().map(|error| error.kind());
        assert!(matches!(error, None | Some(ErrorKind::UnexpectedEof)), "{error:?}");
        (text, error.is_some())
    }

    fn pieces(file: &[u8], step: u64) -> Vec<(Vec<u8>, bool)> {
        let (sender, rest) = std::sync::mpsc::channel();
        let bytes = Box::new(Trickle(Cursor::new(file.to_vec()), step));
        sender.send(Compressed::new(Codec::Gzip, bytes)).unwrap();
        rest.try_iter().map(|file| outcome(Streams::new(file, sender.clone()).unwrap())).collect()
    }

    /// Zeros at a cut may be the file system's, so nothing is made of them.
    fn by_zlib(cut: &[u8]) -> (Vec<u8>, bool) {
        let zlib = |bytes| outcome(flate2::bufread::MultiGzDecoder::new(bytes));
        let end = cut.iter().rposition(|&byte| byte != 0).unwrap();
        Some(zlib(cut)).filter(|(_, is_cut)| !is_cut).unwrap_or_else(|| zlib(&cut[..=end]))
    }

    proptest! {
        #![proptest_config(crate::seeded(30))]

        #[test]
        fn a_file_cut_anywhere_gives_what_zlib_gives(
            streams in prop::collection::vec((TEXT, 0..10_u32), 1..4),
            step in 1..300_u64,
        ) {
            let file: Vec<u8> =
                streams.iter().flat_map(|(text, level)| gzip(text.as_bytes(), *level)).collect();
            for cut in (1..=file.len()).map(|length| &file[..length]) {
                prop_assert_eq!(pieces(cut, step), [by_zlib(cut)]);
            }
        }

        #[test]
        fn what_follows_a_cut_is_read_apart(
            (first, second) in (TEXT, TEXT),
            level in 0..10_u32,
            zeros in prop::sample::select(vec![0, 1, 9, 5000]),
            step in 1..300_u64,
        ) {
            // The trailer of an empty text is all zeros, so they would finish its stream.
            prop_assume!(!first.is_empty());
            let (killed, appended) = (gzip(first.as_bytes(), level), gzip(second.as_bytes(), level));
            for cut in (10..killed.len() - 8).map(|length| &killed[..length]) {
                let file = [cut, &vec![0; zeros], &appended].concat();
                let mut found = pieces(&file, step);
                prop_assert_eq!(found.pop(), Some((second.clone().into_bytes(), false)));
                prop_assert_eq!(found, [by_zlib(cut)]);
            }
        }
    }

    #[test]
    fn zeros_and_inner_streams_that_belong_to_a_stream_stay_in_it() {
        let inner = [gzip(b"one file", 6), vec![0; 3000], gzip(b"another", 6)].concat();
        for (text, level) in [(inner, 0), (vec![b'a'; 1 << 22], 9), (vec![0; 9000], 0)] {
            assert_eq!(pieces(&gzip(&text, level), 100), [(text, false)]);
        }
    }
}
