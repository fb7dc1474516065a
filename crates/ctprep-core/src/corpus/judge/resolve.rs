//! Applies the rule for duplicates to one batch of groups, in time order.

use bytemuck::{Pod, Zeroable};

use super::{Judge, Step, Verdict};
use crate::corpus::clean::Cleaned;
use crate::corpus::statistics::{Group, LISTED_GROUPS};
use crate::dedup::{Capacity, Resolver, Words};
use crate::error::Result;
use crate::filter::Reason;
use crate::job::{Arena, Array, Job};
use crate::output::{SectionsWriter, decode, decode_all, encode};
use crate::scan::Candidate;

/// How much of a text the report shows.
const SHOWN_CHARACTERS: usize = 400;

/// A post's number, its count of word pairs, and itself.
type Routed<'a> = (u32, u32, Candidate<'a>);

/// A post of the batch. These stand in input order, and refer to each other by their place.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Member {
    offset: u64,
    similarity: f64,
    /// One more than the place of its reason in [`Reason::ALL`], or 0 while it is kept.
    reason: u32,
    /// The post that it repeats; for a kept one, its least similar duplicate.
    other: u32,
    duplicates: u32,
    number: u32,
}

/// Sorts as: evaluation texts, then by time, then by id, then by place.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Turn {
    time: i64,
    /// The id if it is a number that fits, which spares nearly all looks at its text.
    id: u64,
    place: u64,
}

struct Batch<'a> {
    bytes: Array<u8>,
    members: Array<Member>,
    arena: &'a Arena,
}

impl Batch<'_> {
    fn post(&self, place: usize) -> Candidate<'_> {
        self.arena.step();
        let bytes = &self.bytes[self.members[place].offset as usize..];
        decode::<Routed>(bytes).expect("it was decoded on its way in").0.2
    }

    fn largest_groups(&self) -> Vec<Group> {
        let mut largest: Vec<(usize, Member)> = Vec::new();
        for (place, member) in self.members.iter().enumerate() {
            self.arena.stride(place);
            let rank = largest.partition_point(|(_, other)| other.duplicates >= member.duplicates);
            if member.duplicates > 0 && rank < LISTED_GROUPS {
                largest.insert(rank, (place, *member));
                largest.truncate(LISTED_GROUPS);
            }
        }
        let start = |place| self.post(place).text().chars().take(SHOWN_CHARACTERS).collect();
        let describe = |(place, member): (usize, Member)| Group {
            kept_id: self.post(place).id.to_owned(),
            text: start(place),
            dropped: member.duplicates,
            example: start(member.other as usize),
            similarity: self.members[member.other as usize].similarity,
        };
        largest.into_iter().map(describe).collect()
    }
}

impl Judge {
    pub(super) fn resolve(&self, number: usize, job: &Job) -> Result<Vec<Group>> {
        let (routes, first_post) =
            ((Step::Route, self.layout().parts.len()), self.layout().first_post());
        let (mut room, mut length) = ([Capacity::default(); 2], 0);
        self.gather(routes, number, |_, section| {
            length += section.len();
            for routed in decode_all::<Routed>(section) {
                let (number, pairs, _) = routed?;
                room[usize::from(number >= first_post)].add(pairs as usize);
            }
            job.check()
        })?;
        let count = room[0].texts + room[1].texts;
        let own = length + count * (size_of::<Member>() + size_of::<Turn>());
        let indexes: u64 = room.iter().map(|room| room.bytes(self.banding)).sum();
        let arena = &Arena::new(own as u64 + indexes, &self.temp, job);

        let mut resolver = Resolver::new(self.banding, room, arena)?;
        let mut batch = Batch { bytes: arena.array(length)?, members: arena.array(count)?, arena };
        let (mut turns, mut place, mut offset) = (arena.array::<Turn>(count)?, 0, 0);
        self.gather(routes, number, |_, mut section| {
            batch.bytes[offset..][..section.len()].copy_from_slice(section);
            while !section.is_empty() {
                arena.step();
                let ((number, _, post), rest): (Routed, _) = decode(section)?;
                batch.members[place] = Member { offset: offset as u64, number, ..Member::zeroed() };
                let time =
                    if number < first_post { i64::MIN } else { post.time.unwrap_or(i64::MAX) };
                // An id that we made says nothing about time.
                let id = if post.has_id { post.id.parse().unwrap_or(u64::MAX) } else { 0 };
                turns[place] = Turn { time, id, place: place as u64 };
                (place, offset, section) = (place + 1, offset + section.len() - rest.len(), rest);
            }
            job.check()
        })?;
        let spelling = |turn: &Turn| {
            (turn.id == u64::MAX)
                .then(|| batch.post(turn.place as usize).id)
                .map(|id| (id.len(), id))
        };
        turns.sort_unstable_by(|a, b| {
            arena.step();
            let by_id = || spelling(a).cmp(&spelling(b)).then(a.place.cmp(&b.place));
            (a.time, a.id).cmp(&(b.time, b.id)).then_with(by_id)
        });

        let mut words = Words::default();
        for place in turns.iter().map(|turn| turn.place as usize) {
            job.check()?;
            let words = batch.post(place).words(&mut words);
            if batch.members[place].number < first_post {
                resolver.exclude(place as u32, words);
            } else if let Some(found) = resolver.judge(place as u32, words) {
                let (members, original) = (&mut *batch.members, found.original as usize);
                let (reason, other, similarity) =
                    (found.reason as u32 + 1, found.original, found.similarity);
                members[place] = Member { reason, other, similarity, ..members[place] };
                if found.reason != Reason::Excluded {
                    let Member { duplicates, other, .. } = members[original];
                    if duplicates == 0 || similarity < members[other as usize].similarity {
                        members[original].other = place as u32;
                    }
                    members[original].duplicates += 1;
                }
            }
        }
        self.write_verdicts(number, &batch).map(|()| batch.largest_groups())
    }

    fn write_verdicts(&self, number: usize, batch: &Batch) -> Result<()> {
        let mut out = SectionsWriter::create(&self.file(Step::Resolve, number))?;
        let (mut members, mut section) = (batch.members.iter().peekable(), Vec::new());
        for part in &self.layout().parts {
            section.clear();
            while let Some(member) = members.next_if(|member| member.number < part.posts.end) {
                batch.arena.step();
                if let Some(reason) = member.reason.checked_sub(1) {
                    let verdict = Verdict {
                        post: member.number,
                        reason: Reason::ALL[reason as usize],
                        kept_id: batch.post(member.other as usize).id.to_owned(),
                        similarity: member.similarity,
                    };
                    encode(&verdict, &mut section);
                }
            }
            out.push(&section)?;
        }
        out.commit()
    }
}
