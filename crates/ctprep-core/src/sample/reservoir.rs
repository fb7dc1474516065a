//! The posts with the lowest keys in each stratum, and the size of each stratum.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Mutex;

use foldhash::HashMap;

use crate::error::{Result, require};
use crate::period::{By, Day};

/// More than this are no classes, but a column of something else.
const MOST_STRATA: usize = 1 << 17;

/// What a post says. Of several copies, the least in this order stands for all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Content {
    pub time: Option<i64>,
    pub text: String,
    /// The key of the post that it retweets.
    pub original: Option<u64>,
}

/// A post that may be drawn.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub id: String,
    /// A row of predictions has none until the posts are read.
    pub content: Option<Content>,
    /// How many of its stratum's rows have this id.
    pub copies: u64,
    /// Its id was met with different times.
    pub is_ambiguous: bool,
    pub is_deleted: bool,
}

impl Candidate {
    pub fn new(id: &str, content: Option<Content>) -> Self {
        Self { id: id.to_owned(), content, copies: 1, is_ambiguous: false, is_deleted: false }
    }

    /// Takes note of what a copy says.
    pub fn meet(&mut self, other: Option<Content>) {
        if let (Some(ours), Some(theirs)) = (&self.content, &other) {
            self.is_ambiguous |= ours.time != theirs.time;
        }
        self.content = self.content.take().into_iter().chain(other).min();
    }
}

#[derive(Default)]
pub(super) struct Stratum {
    pub posts: u64,
    pub candidates: BTreeMap<u64, Candidate>,
    /// The highest key that can still be a candidate, once any were dropped.
    limit: Option<u64>,
}

impl Stratum {
    fn insert(&mut self, key: u64, candidate: Candidate) {
        match self.candidates.entry(key) {
            _ if self.limit.is_some_and(|limit| key > limit) => {}
            Entry::Vacant(place) => drop(place.insert(candidate)),
            Entry::Occupied(mut place) => {
                place.get_mut().copies += candidate.copies;
                place.get_mut().meet(candidate.content);
            }
        }
    }

    fn keep_lowest(&mut self, count: usize) {
        while self.candidates.len() > count {
            self.candidates.pop_last();
            self.limit = self.candidates.keys().next_back().copied();
        }
    }

    /// Makes one stratum of two.
    pub fn absorb(&mut self, other: Self) {
        self.posts += other.posts;
        self.limit = self.limit.into_iter().chain(other.limit).min();
        self.candidates.retain(|&key, _| self.limit.is_none_or(|limit| key <= limit));
        other.candidates.into_iter().for_each(|(key, candidate)| self.insert(key, candidate));
    }
}

pub(super) struct Reservoir {
    size: usize,
    /// By period and then by prediction.
    pub strata: BTreeMap<Day, BTreeMap<String, Stratum>>,
    strata_count: usize,
    /// How many more candidates may come before the next pruning.
    room: usize,
}

impl Reservoir {
    /// For a sample of this size.
    pub fn new(size: usize) -> Self {
        Self { size, strata: BTreeMap::new(), strata_count: 0, room: 0 }
    }

    /// The posts of each period.
    pub fn periods(&self) -> BTreeMap<Day, u64> {
        let posts = |strata: &BTreeMap<_, Stratum>| strata.values().map(|s| s.posts).sum();
        self.strata.iter().map(|(&period, strata)| (period, posts(strata))).collect()
    }

    pub fn candidates(&mut self) -> impl Iterator<Item = (&u64, &mut Candidate)> {
        self.strata.values_mut().flat_map(BTreeMap::values_mut).flat_map(|s| &mut s.candidates)
    }

    /// Drops the candidates that cannot be drawn. A period's share can only fall as more posts
    /// come, so what is left at the end does not depend on when this was called before.
    pub fn prune(&mut self) {
        let mut sizes: Vec<u64> = self.periods().into_values().collect();
        sizes.sort_unstable();
        let (mut left, mut share) = (self.size as u64, self.size as u64);
        for (done, &posts) in sizes.iter().enumerate() {
            share = left.div_ceil((sizes.len() - done) as u64);
            if posts >= share {
                break;
            }
            left -= posts;
        }
        // The spare ones stand in for deleted posts.
        let count = 2 * share as usize + 16;
        self.strata.values_mut().flat_map(BTreeMap::values_mut).for_each(|s| s.keep_lowest(count));
        self.room = self.size.max(self.strata_count);
    }

    fn stratum(&mut self, period: Day, prediction: &str) -> &mut Stratum {
        self.strata.entry(period).or_default().entry(prediction.to_owned()).or_insert_with(|| {
            self.strata_count += 1;
            Stratum::default()
        })
    }
}

/// What one thread found in a stretch of posts, so that it seldom needs the lock.
pub(super) struct Offers<'a> {
    reservoir: &'a Mutex<Reservoir>,
    by: By,
    predictions: &'a [String],
    /// By day and the prediction's number: the posts, and the limit of their stratum.
    counts: HashMap<(Day, u32), (u64, u64)>,
    candidates: Vec<(Day, u32, u64, Candidate)>,
}

impl<'a> Offers<'a> {
    pub fn new(reservoir: &'a Mutex<Reservoir>, by: By, predictions: &'a [String]) -> Self {
        Self { reservoir, by, predictions, counts: HashMap::default(), candidates: Vec::new() }
    }

    /// Counts a post, and says whether it may still be drawn.
    pub fn count(&mut self, day: Day, prediction: u32, key: u64) -> bool {
        let (posts, limit) = self.counts.entry((day, prediction)).or_insert_with(|| {
            let mut reservoir = self.reservoir.lock().unwrap();
            let name = &self.predictions[prediction as usize];
            (0, reservoir.stratum(self.by.start(day), name).limit.unwrap_or(u64::MAX))
        });
        *posts += 1;
        key <= *limit
    }

    pub fn offer(&mut self, day: Day, prediction: u32, key: u64, candidate: Candidate) {
        self.candidates.push((day, prediction, key, candidate));
    }

    pub fn hand_in(self) -> Result<()> {
        let Self { reservoir, by, predictions, counts, candidates } = self;
        let mut reservoir = reservoir.lock().unwrap();
        for ((day, prediction), (posts, _)) in counts {
            reservoir.stratum(by.start(day), &predictions[prediction as usize]).posts += posts;
        }
        reservoir.room = reservoir.room.saturating_sub(candidates.len());
        for (day, prediction, key, candidate) in candidates {
            let stratum = reservoir.stratum(by.start(day), &predictions[prediction as usize]);
            stratum.insert(key, candidate);
        }
        if reservoir.room == 0 {
            reservoir.prune();
        }
        let cause = "there are too many periods or distinct predictions to spread a sample over; \
                     check --by and --prediction-column";
        require(reservoir.strata_count <= MOST_STRATA, cause)
    }
}
