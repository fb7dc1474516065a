//! A gzip file is any number of streams end to end, as `cat` and collectors that append make it.

use std::io::{self, BufRead, Read};

use sirocco::Format;
use sirocco::inflate::Reader;

/// Empty only while it moves on to the next stream.
pub(super) struct Gzip<R>(Option<Reader<R>>);

impl<R: BufRead> Gzip<R> {
    pub fn new(bytes: R) -> Self {
        Self(Some(Reader::new(Format::Gzip, bytes)))
    }
}

impl<R: BufRead> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            let read = stream.read(buffer)?;
            if read > 0 || buffer.is_empty() || stream.get_mut().fill_buf()?.is_empty() {
                return Ok(read);
            }
            self.0 = self.0.take().map(|stream| Reader::new(Format::Gzip, stream.into_inner()));
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    fn outcome(mut reader: impl Read) -> (Vec<u8>, Option<bool>) {
        let mut text = Vec::new();
        let error = reader.read_to_end(&mut text).err();
        (text, error.map(|error| error.kind() == io::ErrorKind::UnexpectedEof))
    }

    proptest! {
        #![proptest_config(crate::seeded(40))]

        #[test]
        fn a_file_cut_anywhere_gives_what_zlib_gives(
            streams in prop::collection::vec(("([a-e ]{0,9}|same old words){0,60}", 0..10_u32), 1..4),
            piece in 1..300_usize,
        ) {
            let mut file = Vec::new();
            for (text, level) in streams {
                let level = flate2::Compression::new(level);
                let mut stream = flate2::GzBuilder::new().filename("a").write(&mut file, level);
                stream.write_all(text.as_bytes())?;
            }
            for cut in (1..=file.len()).map(|length| &file[..length]) {
                let ours = Gzip::new(io::BufReader::with_capacity(piece, cut));
                prop_assert_eq!(outcome(ours), outcome(flate2::bufread::MultiGzDecoder::new(cut)));
            }
        }
    }
}
