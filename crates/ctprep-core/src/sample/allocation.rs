//! How many posts each stratum gives.
//!
//! Periods give equally many, since each gets an interval of its own. Within a period, a predicted
//! label gives in proportion to the square root of its posts. That is close to Neyman's optimum
//! when the classifier is good, and costs little when it is useless.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::reservoir::{Candidate, Reservoir, Stratum};

/// With fewer rows than this for each stratum, the smallest ones are joined.
const FEWEST_ROWS: usize = 3;

/// A post that was drawn.
pub(super) struct Choice {
    pub key: u64,
    pub candidate: Candidate,
    pub weight: f64,
}

pub(super) fn choose(reservoir: Reservoir, size: usize) -> Vec<Choice> {
    let mut totals = BTreeMap::<String, u64>::new();
    for (prediction, stratum) in reservoir.strata.values().flatten() {
        for label in prediction.split('|') {
            *totals.entry(label.to_owned()).or_default() += stratum.posts;
        }
    }
    let periods: Vec<_> = reservoir.strata.into_values().map(|s| by_rarest(s, &totals)).collect();
    let offers: Vec<_> = periods.iter().map(|s| (1.0, s.iter().map(available).sum())).collect();
    let mut chosen = Vec::new();
    for (mut strata, quota) in periods.into_iter().zip(apportion(&offers, size)) {
        strata.sort_by_key(|stratum| Reverse(stratum.posts));
        while strata.len() > (quota / FEWEST_ROWS).max(1) {
            let smallest = strata.pop().expect("there are several");
            strata.last_mut().expect("there were several").absorb(smallest);
            strata.sort_by_key(|stratum| Reverse(stratum.posts));
        }
        let offers: Vec<_> =
            strata.iter().map(|s| ((s.posts as f64).sqrt(), available(s))).collect();
        for (stratum, count) in strata.into_iter().zip(apportion(&offers, quota)) {
            chosen.extend(take(stratum, count));
        }
    }
    // A post with two times or two predictions may lie in two strata.
    chosen.sort_by(|a, b| a.key.cmp(&b.key).then(a.weight.total_cmp(&b.weight)));
    chosen.dedup_by(|later, first| {
        first.candidate.is_ambiguous |= later.key == first.key;
        later.key == first.key
    });
    chosen
}

/// A post with several labels goes with the rarest.
fn by_rarest(strata: BTreeMap<String, Stratum>, totals: &BTreeMap<String, u64>) -> Vec<Stratum> {
    let mut joined = BTreeMap::<String, Stratum>::new();
    for (prediction, stratum) in strata {
        let rarest = prediction.split('|').min_by_key(|&label| totals[label]).unwrap_or_default();
        joined.entry(rarest.to_owned()).or_default().absorb(stratum);
    }
    joined.into_values().collect()
}

fn available(stratum: &Stratum) -> usize {
    stratum.candidates.values().filter(|candidate| !candidate.is_deleted).count()
}

/// Divides `total` in proportion to the first of each pair, up to the second. This is Adams's
/// method: each gets one before any gets two, and none loses when the total grows.
fn apportion(offers: &[(f64, usize)], total: usize) -> Vec<usize> {
    let mut counts = vec![0; offers.len()];
    // Floats that are not negative are in the order of their bits.
    let claim = |at: usize, count: usize| {
        let (share, most) = offers[at];
        (count < most).then(|| ((share / count as f64).to_bits(), Reverse(at)))
    };
    let mut claims: BinaryHeap<_> = (0..offers.len()).filter_map(|at| claim(at, 0)).collect();
    for _ in 0..total {
        let Some((_, Reverse(at))) = claims.pop() else { break };
        counts[at] += 1;
        claims.extend(claim(at, counts[at]));
    }
    counts
}

/// The `count` posts with the lowest keys. Copies and deleted posts among them had their chance too.
fn take(stratum: Stratum, count: usize) -> impl Iterator<Item = Choice> {
    let (mut taken, mut passed) = (Vec::new(), 0);
    for (key, candidate) in stratum.candidates {
        if taken.len() == count && !candidate.is_deleted {
            break;
        }
        passed += candidate.copies;
        taken.extend((!candidate.is_deleted).then_some((key, candidate)));
    }
    let weight = stratum.posts as f64 / passed as f64;
    taken.into_iter().map(move |(key, candidate)| Choice { key, candidate, weight })
}
