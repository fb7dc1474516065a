//! Any bytes, through every parser of ours that an input reaches: unpacking, framing, JSON
//! fields, tables, workbooks, escapes, dates, the normaliser, the sentence splitter and the words
//! of a post.
#![no_main]

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ctprep_core::dedup::Words;
use ctprep_core::read::{self, Posts, Purpose};
use ctprep_core::text::normalize::{Normalizer, Options};
use ctprep_core::text::sentences;

/// The parts of a workbook besides its sheet.
const WORKBOOK: [(&str, &str); 4] = [
    (
        "_rels/.rels",
        r#"<Relationships><Relationship Id="a" Target="xl/workbook.xml" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>"#,
    ),
    ("xl/workbook.xml", r#"<workbook><sheets><sheet name="a" r:id="a"/></sheets></workbook>"#),
    (
        "xl/_rels/workbook.xml.rels",
        r#"<Relationships><Relationship Id="a" Target="worksheets/a" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet"/></Relationships>"#,
    ),
    ("xl/styles.xml", r#"<styleSheet><cellXfs><xf/><xf numFmtId="22"/></cellXfs></styleSheet>"#),
];

/// Saves `content` as a file, as a workbook's sheet, or as a pair of texts and labels. A fuzzer
/// would not get past a zip's checksums by itself.
fn save(folder: &Path, content: &[u8], how: u8) -> io::Result<PathBuf> {
    let path = folder.join("a_text.txt");
    if how == 15 {
        let mut zip = zip::ZipWriter::new(File::create(&path)?);
        let parts = WORKBOOK.map(|(name, part)| (name, part.as_bytes()));
        for (name, part) in parts.into_iter().chain([("xl/worksheets/a", content)]) {
            let stored = zip::CompressionMethod::Stored;
            zip.start_file(
                name,
                zip::write::SimpleFileOptions::default().compression_method(stored),
            )?;
            zip.write_all(part)?;
        }
        zip.finish()?;
    } else {
        fs::write(&path, content)?;
    }
    if how == 14 {
        fs::write(folder.join("a_labels.txt"), content)?;
    }
    Ok(path)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, content)) = bytes.split_first() else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = save(folder.path(), content, choice >> 4).unwrap();
    let purpose = match choice % 4 {
        0 => Purpose::Listing { kept: vec!["1".into()] },
        1 => Purpose::Labelled(None),
        n => Purpose::Corpus { keep_retweets: n == 2 },
    };
    let text_column = (choice & 4 != 0).then(|| "a.0.b".to_owned());
    let options = read::Options { text_column, ..Default::default() };
    let mut texts = vec![String::from_utf8_lossy(content).into_owned()];
    let Ok(mut posts) = Posts::open(&[path], options, purpose) else { return };
    while let Ok(Some(batch)) = posts.next_batch() {
        texts.extend(batch.texts);
    }

    let mut normalizer = Normalizer::new(Options { cased: choice & 8 != 0, ..Options::default() });
    for text in texts {
        let post = normalizer.normalize(&text);
        Words::default().of(post.text(), post.marks().iter().copied());
        let mut found = Vec::new();
        sentences::split(post.text(), |sentence| found.push(sentence));
        assert_eq!(found.join(" "), post.text());
    }
});
