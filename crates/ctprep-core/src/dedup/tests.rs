//! The divided work against one sequential pass, and that pass against an exhaustive one.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::in_memory::find;
use super::*;
use crate::filter::Reason;
use crate::job::{Arena, Job, Resources};
use crate::random::Random;

fn pairs(words: &[u64]) -> Vec<u64> {
    let mut out = Vec::new();
    shingles(words, &mut out);
    out.sort_unstable();
    out
}

fn similarity(a: &[u64], b: &[u64]) -> f64 {
    let [a, b] = [a, b].map(|words| words.windows(2).collect::<BTreeSet<_>>());
    a.intersection(&b).count() as f64 / a.union(&b).count() as f64
}

/// Posts that are each a few edits away from an earlier one, or from one template.
fn drifting(seed: u64, count: usize, template: bool) -> Vec<Vec<u64>> {
    let mut random = Random::new(seed);
    let mut posts: Vec<Vec<u64>> = vec![(0..30).collect()];
    while posts.len() < count {
        let mut post = posts[if template { 0 } else { random.below(posts.len()) }].clone();
        for _ in 0..random.below(4) + usize::from(template) * 2 {
            let at = random.below(post.len());
            post[at] = random.next();
        }
        if !template && random.chance(0.1) {
            post = (0..1 + random.below(30)).map(|_| random.next() % 50).collect();
        }
        posts.push(post);
    }
    posts
}

fn sequential(posts: &[Vec<u64>], banding: Banding) -> Vec<Option<Match>> {
    let (arena, mut room) = (Arena::default(), Capacity::default());
    posts.iter().for_each(|post| room.add(post.len()));
    let mut resolver = Resolver::new(banding, [Capacity::default(), room], &arena).unwrap();
    posts.iter().zip(0..).map(|(post, number)| resolver.judge(number, post)).collect()
}

fn divided(posts: &[Vec<u64>], banding: Banding) -> Vec<Option<Match>> {
    let read = |post: usize, words: &mut Vec<u64>| {
        words.clone_from(&posts[post]);
        true
    };
    let job = Job::new(Resources::default(), None).unwrap();
    find(posts.len(), || read, (banding, 8), &job).unwrap()
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn dividing_the_work_changes_nothing(seed: u64, template: bool, threshold in 0.4..=1.0) {
        let (posts, banding) = (drifting(seed, 900, template), Banding::new(threshold).unwrap());
        prop_assert_eq!(divided(&posts, banding), sequential(&posts, banding));
    }

    #[test]
    fn a_dropped_post_has_a_similar_survivor_and_few_are_missed(seed: u64, threshold in 0.3..0.9) {
        let posts = drifting(seed, 150, false);
        let verdicts = sequential(&posts, Banding::new(threshold).unwrap());
        let mut missed = 0;
        for (number, post) in posts.iter().enumerate() {
            let mut kept = (0..number).filter(|&n| verdicts[n].is_none());
            match verdicts[number] {
                Some(Match { reason, original, similarity: found }) => {
                    let original = original as usize;
                    prop_assert!(kept.any(|n| n == original));
                    if reason == Reason::Duplicate {
                        prop_assert_eq!(post, &posts[original]);
                    } else {
                        prop_assert_eq!(found, similarity(post, &posts[original]));
                        prop_assert!(found >= threshold && post.len() >= 5);
                    }
                }
                None if post.len() < 5 => prop_assert!(kept.all(|n| posts[n] != *post)),
                None => missed += usize::from(kept.any(|n| similarity(post, &posts[n]) >= threshold)),
            }
        }
        prop_assert!(missed <= 3);
    }

    #[test]
    fn a_sketch_never_rules_out_a_similar_pair(seed: u64) {
        let posts = drifting(seed, 40, false);
        for (a, b) in posts.iter().zip(&posts[1..]).filter(|(a, b)| a.len() > 1 && b.len() > 1) {
            prop_assert!(Sketch::of(&pairs(a)).may_reach(&Sketch::of(&pairs(b)), similarity(a, b)));
        }
    }
}

#[test]
fn pairs_right_at_the_threshold_are_found_as_often_as_theory_says() {
    let (banding, mut random) = (Banding::new(0.7).unwrap(), Random::new(7));
    let is_found = |_: &usize| {
        let post: Vec<u64> = (0..21).map(|_| random.next()).collect();
        sequential(&[post[..15].to_vec(), post], banding)[1].is_some()
    };
    let found = (0..5000).filter(is_found).count();
    assert!((4910..4970).contains(&found), "{found} of 5000, where 98.8% is 4940");
}
