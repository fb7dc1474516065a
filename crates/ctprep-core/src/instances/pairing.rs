//! Cuts one post into pairs of segments, by the algorithm of BERT's `create_pretraining_data`.

use super::store::{Document, Store};
use super::{Nsp, Options};
use crate::error::Result;
use crate::random::Random;
use crate::text::vocabulary::Vocabulary;

/// An instance before masking. `second` is empty when there are no pairs.
pub(super) struct Pair<'a> {
    pub first: &'a [u32],
    pub second: &'a [u32],
    pub random_next: bool,
}

pub(super) struct Pairer<'a> {
    store: &'a Store,
    vocabulary: &'a Vocabulary,
    options: &'a Options,
    post: Document,
    partner: Document,
}

impl<'a> Pairer<'a> {
    pub fn new(store: &'a Store, vocabulary: &'a Vocabulary, options: &'a Options) -> Self {
        Self { store, vocabulary, options, post: Document::default(), partner: Document::default() }
    }

    /// The posts that [`Self::pairs`] will probably load. A first partner is drawn second if the
    /// post has one sentence, and otherwise fourth. A wrong guess costs only time.
    pub fn likely_posts(&self, post: usize, mut random: Random) -> [usize; 3] {
        let mut skip_one_and_draw = || {
            random.next();
            stranger(self.store, post, &mut random).min(self.store.len() - 1)
        };
        [post, skip_one_and_draw(), skip_one_and_draw()]
    }

    /// Calls `emit` with each pair of one pass over one post.
    pub fn pairs(
        &mut self,
        post: usize,
        random: &mut Random,
        mut emit: impl FnMut(Pair, &mut Random),
    ) -> Result<()> {
        let Self { store, vocabulary, options, .. } = *self;
        store.load(post, &mut self.post)?;
        let document = &self.post;
        let room = options.max_seq_length - if options.nsp == Nsp::Off { 2 } else { 3 };
        let target =
            if random.chance(options.short_seq_prob) { 2 + random.below(room - 1) } else { room };
        // A post alone in its split has no stranger to pair with.
        let has_partner = store.len() > 1;

        let mut next = 0;
        while next < document.ends.len() {
            let from = next;
            next = reach(document, from, target);
            let chunk = &document.tokens[document.start(from)..document.start(next)];
            if options.nsp == Nsp::Off {
                for first in pieces(chunk, room, vocabulary) {
                    emit(Pair { first, second: &[], random_next: false }, random);
                }
                continue;
            }

            let between_sentences =
                (next - from > 1).then(|| from + 1 + random.below(next - from - 1));
            let cut = match between_sentences {
                Some(sentence) => Some(document.start(sentence) - document.start(from)),
                None if options.nsp == Nsp::Paper && has_partner => None,
                None => between_words(chunk, vocabulary, random),
            };
            let (first, mut second) = chunk.split_at(cut.unwrap_or(chunk.len()));
            let random_next = has_partner && (cut.is_none() || random.chance(0.5));
            if random_next {
                store.load(stranger(store, post, random), &mut self.partner)?;
                let partner = &self.partner;
                let sentence = random.below(partner.ends.len());
                second = if cut.is_some() && between_sentences.is_none() {
                    // A true partner is the end of a sentence here, so a false one must be too,
                    // or its first word and its length would give it away.
                    let whole =
                        &partner.tokens[partner.start(sentence)..partner.start(sentence + 1)];
                    &whole[between_words(whole, vocabulary, random).unwrap_or(0)..]
                } else {
                    let end = reach(partner, sentence, target.saturating_sub(first.len()));
                    &partner.tokens[partner.start(sentence)..partner.start(end)]
                };
                // The sentences that the partner displaced start the next instance.
                next = between_sentences.unwrap_or(next);
            }
            if !second.is_empty() {
                let (first, second) = truncate(first, second, room, random);
                emit(Pair { first, second, random_next }, random);
            }
        }
        Ok(())
    }
}

/// A random post other than `post`.
fn stranger(store: &Store, post: usize, random: &mut Random) -> usize {
    let other = random.below(store.len() - 1);
    other + usize::from(other >= post)
}

/// The sentence after the shortest run that starts at `from` and has `length` tokens or ends the
/// post.
fn reach(document: &Document, from: usize, length: usize) -> usize {
    let goal = document.start(from) + length;
    let short = document.ends[from..].iter().take_while(|&&end| (end as usize) < goal).count();
    (from + short + 1).min(document.ends.len())
}

/// A random place inside `tokens` where a word starts.
fn between_words(tokens: &[u32], vocabulary: &Vocabulary, random: &mut Random) -> Option<usize> {
    let mut starts =
        (1..tokens.len()).filter(|&at| !vocabulary.are_joined(tokens[at - 1], tokens[at]));
    let count = starts.clone().count();
    starts.nth(random.below(count))
}

/// `tokens` in runs of at most `room`, of about equal length, cut between words where possible.
fn pieces<'a>(
    mut tokens: &'a [u32],
    room: usize,
    vocabulary: &Vocabulary,
) -> impl Iterator<Item = &'a [u32]> {
    std::iter::from_fn(move || {
        let share = tokens.len().checked_div(tokens.len().div_ceil(room))?;
        let starts_word = |at: &usize| {
            tokens.get(*at).is_none_or(|&id| !vocabulary.are_joined(tokens[at - 1], id))
        };
        let cut = (share..=room).chain((1..share).rev()).find(starts_word).unwrap_or(room);
        tokens.split_off(..cut)
    })
}

/// Trims the longer segment, token by token from a random end, until both fit.
fn truncate<'a>(
    first: &'a [u32],
    second: &'a [u32],
    room: usize,
    random: &mut Random,
) -> (&'a [u32], &'a [u32]) {
    let mut trim = |tokens: &'a [u32], length: usize| {
        let length = length.min(tokens.len());
        &tokens[random.heads(tokens.len() - length)..][..length]
    };
    let first = trim(first, room.div_ceil(2).max(room.saturating_sub(second.len())));
    (first, trim(second, room - first.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncation_gives_the_lengths_of_trimming_one_token_at_a_time() {
        let tokens = [0; 20];
        for (a, b, room) in (0..20 * 20 * 12).map(|n| (1 + n % 20, 1 + n / 20 % 20, 2 + n / 400)) {
            let mut expected = [a, b];
            while expected[0] + expected[1] > room {
                expected[usize::from(expected[0] <= expected[1])] -= 1;
            }
            let (first, second) = truncate(&tokens[..a], &tokens[..b], room, &mut Random::new(0));
            assert_eq!([first.len(), second.len()], expected);
        }
    }
}
