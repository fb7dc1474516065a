//! The text stages on many texts at once, giving Arrow arrays. A null gives a null.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::{LargeListBuilder, LargeStringBuilder, UInt32Builder};

use crate::error::{Error, InFile, Result};
use crate::text::normalize::{Normalizer, Options};
use crate::text::sentences;
use crate::text::vocabulary::{Encoder, Lists, Vocabulary};

/// Some texts, of which any may be missing.
pub type Texts<'a> = &'a [Option<&'a str>];

fn bytes(texts: Texts) -> usize {
    texts.iter().flatten().map(|text| text.len()).sum()
}

/// Strings.
pub fn normalize(texts: Texts, options: Options) -> ArrayRef {
    let mut out = LargeStringBuilder::with_capacity(texts.len(), bytes(texts) * 9 / 8);
    let mut normalizer = Normalizer::new(options);
    texts.iter().for_each(|text| out.append_option(text.map(|t| normalizer.normalize(t).text())));
    Arc::new(out.finish())
}

/// Lists of strings.
pub fn split_sentences(texts: Texts) -> ArrayRef {
    let values = LargeStringBuilder::with_capacity(3 * texts.len(), bytes(texts));
    let mut out = LargeListBuilder::with_capacity(values, texts.len());
    for text in texts {
        sentences::split(text.unwrap_or_default(), |sentence| out.values().append_value(sentence));
        out.append(text.is_some());
    }
    Arc::new(out.finish())
}

/// Lists of token ids.
pub fn encode(texts: Texts, vocabulary: &Vocabulary, encoder: &mut Encoder) -> ArrayRef {
    let values = UInt32Builder::with_capacity(bytes(texts) / 3);
    let (mut out, mut ids) =
        (LargeListBuilder::with_capacity(values, texts.len()), Lists::default());
    // Few enough for their ids to stay near the processor until they are copied.
    for texts in texts.chunks(64) {
        let plain: Vec<&str> = texts.iter().map(|text| text.unwrap_or_default()).collect();
        ids.clear();
        encoder.encode_all(vocabulary, &plain, &mut ids);
        for (number, text) in texts.iter().enumerate() {
            out.values().append_slice(ids.get(number));
            out.append(text.is_some());
        }
    }
    Arc::new(out.finish())
}

/// Writes each line of `input`, normalised. A line goes out as soon as no other is waiting.
pub fn normalize_lines(input: impl Read, output: impl Write, options: Options) -> Result<()> {
    const LONGEST: u64 = 64 << 20;
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let mut input =
        BufReader::with_capacity(1 << 16, decoder.utf8_passthru(true).strip_bom(true).build(input));
    let mut output = io::BufWriter::with_capacity(1 << 16, output);
    let (mut normalizer, mut line) = (Normalizer::new(options), Vec::new());
    for number in 1_u64.. {
        line.clear();
        let fault = |cause: &str| Error::Input(format!("standard input, line {number}: {cause}"));
        match input.by_ref().take(LONGEST).read_until(b'\n', &mut line).reading("standard input")? {
            0 => break,
            length if length as u64 == LONGEST => return Err(fault("it is longer than 64 MiB")),
            _ => {}
        }
        let text = simdutf8::basic::from_utf8(&line)
            .map_err(|_| fault("not UTF-8; convert it, as with iconv"))?;
        let mut written = writeln!(output, "{}", normalizer.normalize(text).text());
        if input.buffer().is_empty() {
            written = written.and_then(|()| output.flush());
        }
        written.writing("standard output")?;
    }
    output.flush().writing("standard output")
}
