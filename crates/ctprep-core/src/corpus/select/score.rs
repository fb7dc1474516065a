//! The task that scores the posts of one corpus file, and the cut that takes the best.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::source::Source;
use super::tables::Table;
use super::terms::{Frequencies, Terms, likeness};
use crate::dedup::{Banding, Capacity, Resolver};
use crate::error::Result;
use crate::job::{Arena, Job, Stage};
use crate::output::{Sections, SectionsFile, SectionsWriter, decode_all, encode, values};

/// About how many posts of the corpus its terms are counted in.
const SAMPLE: u64 = 1 << 20;

/// A likeness as a number that sorts the same way, or one of the two below any likeness.
pub(super) type Score = u32;
const EXCLUDED: Score = 0;
const IN_TABLE: Score = 1;

fn score(likeness: f32) -> Score {
    let bits = likeness.to_bits();
    if likeness.is_sign_negative() { !bits } else { bits | 1 << 31 }
}

/// The stage with one task for each file of the corpus.
#[derive(Serialize, Deserialize)]
pub(crate) struct Scoring {
    pub(super) source: Source,
    pub(super) banding: Banding,
    pub(super) temp: PathBuf,
}

/// A text whose copies in the corpus get this score, with its words.
type Barred = (Score, Vec<u64>);

/// Which posts are taken.
#[derive(Default)]
pub(super) struct Cut {
    /// All posts above this score are.
    pub least: Score,
    pub quotas: Vec<Quota>,
    pub excluded: u64,
    pub in_table: u64,
}

/// What is taken of one file.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Quota {
    pub posts: u64,
    /// How many of those have just the least score. They are the first that have it.
    pub ties: u64,
}

impl Cut {
    pub fn chosen(&self) -> u64 {
        self.quotas.iter().map(|quota| quota.posts).sum()
    }
}

impl Stage for Scoring {
    const NAME: &str = "score";
    type Output = ();

    fn run(&self, tasks: Range<usize>, job: &Job) -> Result<Vec<()>> {
        let (brief, mut buffer) = (SectionsFile::open(&self.temp.join("brief"))?, Vec::new());
        let weights: Vec<f32> = values(brief.read(0, &mut buffer)?).collect();
        let barred: Vec<Barred> = decode_all(brief.read(1, &mut buffer)?).collect::<Result<_>>()?;
        drop(buffer);
        job.run(tasks, |file| {
            if !Sections::is_intact(&self.path(file), job)? {
                self.score(file, &weights, &barred, job)?;
            }
            job.advance(self.source.files[file].rows)
        })
    }
}

fn capacity(texts: &[Barred]) -> Capacity {
    Capacity { texts: texts.len(), pairs: texts.iter().map(|(_, words)| words.len()).sum() }
}

impl Scoring {
    /// Writes what the tasks need. `like` loses the rows that repeat another or are excluded.
    pub(super) fn prepare(&self, like: &mut Table, exclude: &Table, job: &Job) -> Result<()> {
        let (of_table, of_corpus) = (Frequencies::new(), Frequencies::new());
        let mut terms = Terms::new(self.source.normalizer);
        let rows = exclude.rows.iter().map(|row| (EXCLUDED, row));
        let rows = rows.chain(like.rows.iter().map(|row| (IN_TABLE, row)));
        let barred: Vec<Barred> =
            rows.map(|(score, row)| (score, terms.of(&row.text).0.to_vec())).collect();
        {
            let (evaluation, own) = barred.split_at(exclude.rows.len());
            let room = [evaluation, own].map(capacity);
            let arena =
                Arena::new(room.iter().map(|r| r.bytes(self.banding)).sum(), &self.temp, job);
            let mut resolver = Resolver::new(self.banding, room, &arena)?;
            evaluation.iter().for_each(|(_, words)| resolver.exclude(0, words));
            like.rows.retain(|row| {
                let (words, buckets) = terms.of(&row.text);
                of_table.add(buckets);
                resolver.judge(0, words).is_none()
            });
        }

        let files = &self.source.files;
        let stride = files.iter().map(|file| file.rows).sum::<u64>().div_ceil(SAMPLE);
        job.begin("counting", "tasks", files.len() as u64);
        job.run(0..files.len(), |file| {
            let mut terms = Terms::new(self.source.normalizer);
            self.source.for_each(file, files[file].rows.div_ceil(stride), job, |_, _, text| {
                of_corpus.add(terms.of(text).1);
                Ok(())
            })?;
            job.advance(1)
        })?;
        let (weights, mut texts) = (of_table.weights(&of_corpus), Vec::new());
        barred.iter().for_each(|text| encode(text, &mut texts));
        SectionsWriter::put(&self.temp.join("brief"), [bytemuck::cast_slice(&weights), &texts[..]])
    }

    fn path(&self, file: usize) -> PathBuf {
        self.temp.join(format!("scores/{file}"))
    }

    fn score(&self, file: usize, weights: &[f32], barred: &[Barred], job: &Job) -> Result<()> {
        let room = capacity(barred);
        let arena = Arena::new(room.bytes(self.banding), &self.temp, job);
        let mut resolver = Resolver::new(self.banding, [room, Capacity::default()], &arena)?;
        barred.iter().for_each(|(score, words)| resolver.exclude(*score, words));
        let (mut terms, mut scores) = (Terms::new(self.source.normalizer), Vec::<Score>::new());
        self.source.for_each(file, u64::MAX, job, |_, _, text| {
            let (words, buckets) = terms.of(text);
            let found = resolver.find(words).map(|found| found.original);
            scores.push(found.unwrap_or_else(|| score(likeness(buckets, weights))));
            Ok(())
        })?;
        SectionsWriter::put(&self.path(file), [bytemuck::cast_slice(&scores)])
    }

    /// Those of one file, in the order of its posts.
    pub(super) fn scores(&self, file: usize) -> Result<Vec<Score>> {
        Ok(Sections::open(&self.path(file))?.values(0).collect())
    }

    /// Finds the `wanted` best posts by counting, a half of the score's bits at a time.
    pub(super) fn cut(&self, mut wanted: u64, job: &Job) -> Result<Cut> {
        let (mut cut, files) = (Cut::default(), 0..self.source.files.len());
        for shift in [16, 0] {
            let mut counts = vec![0; 1 << 16];
            for file in files.clone() {
                job.check()?;
                for score in self.scores(file)?.into_iter().filter(|&score| score > IN_TABLE) {
                    if shift > 0 || score >> 16 == cut.least >> 16 {
                        counts[(score >> shift) as usize & 0xffff] += 1;
                    }
                }
            }
            for (digit, &count) in counts.iter().enumerate().rev() {
                if count >= wanted {
                    cut.least |= (digit as Score) << shift;
                    break;
                }
                wanted -= count;
            }
        }
        // With too few posts, all are taken.
        cut.least = cut.least.max(IN_TABLE + 1);
        for file in files {
            let scores = self.scores(file)?;
            let count =
                |of: &dyn Fn(Score) -> bool| scores.iter().filter(|&&s| of(s)).count() as u64;
            let ties = count(&|score| score == cut.least).min(wanted);
            wanted -= ties;
            cut.quotas.push(Quota { posts: ties + count(&|score| score > cut.least), ties });
            cut.excluded += count(&|score| score == EXCLUDED);
            cut.in_table += count(&|score| score == IN_TABLE);
        }
        Ok(cut)
    }
}
