//! Any bytes, through every parser of ours that an input reaches: unpacking, framing, JSON
//! fields, tables, dates, the normaliser, the sentence splitter and the words of a post.
#![no_main]

use std::io::Write;

use ctprep_core::dedup::Words;
use ctprep_core::text::normalize::{Normalizer, Options};
use ctprep_core::read::{self, Posts, Purpose};
use ctprep_core::text::sentences;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, content)) = bytes.split_first() else { return };
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content).unwrap();
    let purpose = match choice % 4 {
        0 => Purpose::Text,
        1 => Purpose::Labelled(None),
        n => Purpose::Corpus { keep_retweets: n == 2 },
    };
    let text_column = (choice & 4 != 0).then(|| "a.0.b".to_owned());
    let options = read::Options { text_column, ..Default::default() };
    let mut texts = vec![String::from_utf8_lossy(content).into_owned()];
    let mut posts = Posts::open(&[file.path().into()], options, purpose).unwrap();
    while let Ok(Some(batch)) = posts.next_batch() {
        texts.extend(batch.texts);
    }

    let mut normalizer = Normalizer::new(Options { cased: choice & 8 != 0 });
    for text in texts {
        let post = normalizer.normalize(&text);
        Words::default().of(post.text(), post.marks().iter().copied());
        let mut found = Vec::new();
        sentences::split(post.text(), |sentence| found.push(sentence));
        assert_eq!(found.join(" "), post.text());
    }
});
