//! A made-up archive of Twitter v1.1 records with the proportions of a real one from 2020.
//!
//! A tweet depends only on the seed and its number, so any stretch of an archive can be written
//! alone, and a planted duplicate can copy a tweet of another file. The last digit of a tweet's id
//! is its [`Kind`], which is the truth to check a corpus against. In an archive with a [`Topic`],
//! the digit before it is 1 if the tweet is about that topic, and 0 if not.

mod record;
mod text;
mod topic;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use rayon::prelude::*;

pub use text::Lexicon;
pub use topic::Topic;

/// What a tweet was made to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// English, on topic and new.
    Original = 0,
    /// Half of it is an earlier original, which is too little to be dropped for.
    Lookalike = 1,
    /// The words of an earlier original.
    Duplicate = 2,
    /// An earlier original with a few words added, at a similarity of 0.7 or more.
    NearDuplicate = 3,
    /// A retweet.
    Retweet = 4,
    /// Marked as another language.
    Foreign = 5,
    /// Without a keyword.
    OffTopic = 6,
}

/// A recipe for tweets.
#[derive(Debug)]
pub struct Archive {
    /// The source of all randomness.
    pub seed: u64,
    /// The words of the texts.
    pub lexicon: Lexicon,
    /// Write only the id, time, text and language of each tweet.
    pub slim: bool,
    /// Spread the tweets over weeks, in which more and more of them are about vaccines.
    pub topic: Option<Topic>,
}

impl Archive {
    fn random(&self, number: u64, purpose: u64) -> Rng {
        Rng::with_seed(Rng::with_seed(self.seed ^ purpose << 56).u64(..) ^ number).fork()
    }

    /// What the tweet with this number is. The first is an original, so that copies have a source.
    pub fn kind(&self, number: u64) -> Kind {
        match self.random(number, 0).u32(..10_000) {
            _ if number == 0 => Kind::Original,
            0..7665 => Kind::Retweet,
            7665..8085 => Kind::Foreign,
            8085..8283 => Kind::OffTopic,
            8283..8310 => Kind::Duplicate,
            8310..8340 => Kind::NearDuplicate,
            8340..8400 => Kind::Lookalike,
            _ => Kind::Original,
        }
    }

    /// An original before `number`, more often a recent one.
    fn earlier(&self, number: u64, random: &mut Rng) -> u64 {
        let distance = (number as f64).powf(random.f64().sqrt()) as u64;
        let from = number - distance.clamp(1, number);
        (0..=from).rev().find(|&earlier| self.kind(earlier) == Kind::Original).unwrap_or(0)
    }

    /// The tweet whose words this one has, or starts with.
    fn source(&self, number: u64) -> u64 {
        match self.kind(number) {
            Kind::Original | Kind::Foreign | Kind::OffTopic => number,
            _ => self.earlier(number, &mut self.random(number, 1)),
        }
    }

    fn is_about_topic(&self, number: u64) -> bool {
        let source = self.source(number);
        self.topic.is_some_and(|topic| self.random(source, 4).f64() < topic.share(source))
    }

    /// The full text of a tweet; for a retweet, that of its original.
    pub fn text(&self, number: u64) -> String {
        let random = &mut self.random(number, 1);
        let lexicon = &self.lexicon;
        let body = |number| lexicon.body(&mut self.random(number, 2), true);
        let mut body = match self.kind(number) {
            Kind::Original | Kind::Foreign => body(number),
            Kind::OffTopic => lexicon.body(random, false),
            Kind::Retweet => return self.text(self.earlier(number, random)),
            Kind::Duplicate => body(self.earlier(number, random)),
            Kind::NearDuplicate => lexicon.lengthen(body(self.earlier(number, random)), random),
            Kind::Lookalike => lexicon.blend(&body(self.earlier(number, random)), random),
        };
        if self.topic.is_some() {
            let random = &mut self.random(self.source(number), 5);
            Topic::add_words(&mut body, self.is_about_topic(number), random);
        }
        lexicon.decorate(&body, random)
    }

    /// Writes these tweets as JSON lines.
    pub fn write(&self, numbers: Range<u64>, out: &mut impl Write) -> io::Result<()> {
        let mut lines = String::new();
        for number in numbers {
            record::push_tweet(self, number, &mut lines);
            lines.push('\n');
            if lines.len() >= 1 << 16 {
                out.write_all(lines.as_bytes())?;
                lines.clear();
            }
        }
        out.write_all(lines.as_bytes())
    }

    /// Writes that many tweets in that many gzip files, and gives their paths.
    pub fn write_files(&self, folder: &Path, tweets: u64, files: u64) -> io::Result<Vec<PathBuf>> {
        fs::create_dir_all(folder)?;
        let level =
            if self.slim { flate2::Compression::fast() } else { flate2::Compression::default() };
        let write = |file: u64| {
            let path = folder.join(format!("synthetic-{file:05}.jsonl.gz"));
            let mut gzip =
                flate2::write::GzEncoder::new(BufWriter::new(File::create(&path)?), level);
            self.write(tweets * file / files..tweets * (file + 1) / files, &mut gzip)?;
            gzip.finish()?.flush().map(|()| path)
        };
        (0..files).into_par_iter().map(write).collect()
    }
}
