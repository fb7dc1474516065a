//! A topic whose share grows over the weeks, as the truth to check a trend against.

use fastrand::Rng;

const WORDS: [&str; 8] =
    ["vaccine", "dose", "injection", "needle", "clinic", "immunity", "pharmacy", "appointment"];
const DAY: u64 = 86_400;

/// The extent of an archive in which talk of vaccines grows.
#[derive(Clone, Copy, Debug)]
pub struct Topic {
    /// How many tweets it has.
    pub tweets: u64,
    /// Over how many weeks they are spread.
    pub weeks: u64,
}

impl Topic {
    fn progress(self, number: u64) -> f64 {
        number as f64 / self.tweets as f64
    }

    /// The chance that an original with this number is about the topic.
    pub(crate) fn share(self, number: u64) -> f64 {
        0.1 + 0.45 / (1.0 + (5.0 - 10.0 * self.progress(number)).exp())
    }

    /// When a tweet was posted. Archives start on a Sunday, so this adds a day. The volume grows.
    pub(crate) fn second(self, number: u64) -> u64 {
        let progress = self.progress(number);
        DAY + ((1.4 - 0.4 * progress) * progress * (self.weeks * 7 * DAY) as f64) as u64
    }

    /// Some posts about the topic have none of its words, and some others have them. So no
    /// classifier is right every time, and counting its answers flattens the trend.
    pub(crate) fn add_words(body: &mut Vec<String>, is_about: bool, random: &mut Rng) {
        let count = if random.u8(..100) < if is_about { 80 } else { 5 } { 3 } else { 0 };
        for _ in 0..count {
            body.insert(random.usize(..8), WORDS[random.usize(..WORDS.len())].into());
        }
    }
}
