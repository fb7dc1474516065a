//! Rewrites a post in the [`Style`] that a model was trained on. Corpus building, fine-tuning and
//! prediction all come through here.
//!
//! In CT-BERT's style, emoji cut a post into stretches. [`chars`] cleans a stretch character by
//! character, then [`placeholders`] finds the mentions and links in it. The other styles find them
//! in the same way but keep the text `verbatim`, and BERTweet's then parts it into `tweet_tokens`.
//! The result is its own normal form.

pub(crate) mod chars;
mod emoji;
pub(crate) mod entities;
mod links;
mod mentions;
mod placeholders;
mod runs;
mod spacing;
mod style;
mod tweet_tokens;
mod verbatim;

use std::fmt::Write;

use crate::text::ascii;
pub use emoji::spellings as emoji_spellings;
pub(crate) use placeholders::Placeholder;
pub use style::{Options, Style};
use verbatim::Verbatim;

/// How often a post is normalised in search of a text that stays. Real posts need two or three.
const MOST_ROUNDS: usize = 8;

/// The start and end of something that the normaliser wrote.
pub type Mark = [u32; 2];

/// A normalised post.
#[derive(Debug, Default)]
pub struct Normalized {
    text: String,
    marks: Vec<Mark>,
    /// The placeholder that the text ends in, and how many of it are in that run.
    run: Option<(Placeholder, u32)>,
    has_content: bool,
    space_due: bool,
    may_need_spaces: bool,
}

impl Normalized {
    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where the text has an emoji or its name, or a run of placeholders, which ends in a letter.
    /// This tells the `3` of `3 twitteruser` from one that the author wrote.
    pub fn marks(&self) -> &[Mark] {
        &self.marks
    }

    /// Whether nothing but placeholders is left.
    pub fn is_blank(&self) -> bool {
        !self.has_content
    }

    fn clear(&mut self) {
        self.text.clear();
        self.marks.clear();
        (self.run, self.has_content) = (None, false);
    }

    /// Starts a new piece of the text, and gives its place.
    fn begin(&mut self, run: Option<(Placeholder, u32)>) -> usize {
        if std::mem::take(&mut self.space_due) && !self.text.is_empty() {
            self.text.push(' ');
        }
        (self.run, self.has_content) = (run, self.has_content || run.is_none());
        self.text.len()
    }

    fn mark_from(&mut self, start: usize) {
        self.marks.push([start as u32, self.text.len() as u32]);
    }

    fn push_text(&mut self, text: &str) {
        self.space_due |= text.starts_with(' ');
        let trimmed = text.trim_ascii();
        if !trimmed.is_empty() {
            self.begin(None);
            match self.may_need_spaces {
                true => spacing::push(trimmed, &mut self.text),
                false => self.text.push_str(trimmed),
            }
            self.space_due = text.ends_with(' ');
        }
    }

    /// Writes a placeholder in a style that does not count runs.
    fn push_word(&mut self, placeholder: Placeholder, style: Style) {
        let start = self.begin(Some((placeholder, 1)));
        self.text.push_str(placeholder.word(style));
        self.mark_from(start);
    }

    fn push_placeholder(&mut self, placeholder: Placeholder) {
        let start = match self.run.as_mut().filter(|(last, _)| *last == placeholder) {
            Some((_, count)) => {
                *count += 1;
                let [start, _] = self.marks.pop().unwrap_or_default();
                self.text.truncate(start as usize);
                write!(self.text, "{count} ").expect("writing to memory");
                start as usize
            }
            None => {
                self.space_due = true;
                self.begin(Some((placeholder, 1)))
            }
        };
        self.text.push_str(placeholder.word(Style::CtBert));
        self.mark_from(start);
        self.space_due = true;
    }
}

/// Normalises posts one after another, reusing its buffers.
#[derive(Debug, Default)]
pub struct Normalizer {
    options: Options,
    stretch: String,
    lower: String,
    verbatim: Verbatim,
    out: Normalized,
}

impl Normalizer {
    /// A normaliser with these options.
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// Normalises one post.
    pub fn normalize(&mut self, raw: &str) -> &Normalized {
        match self.options.style {
            Style::CtBert => self.as_ct_bert(raw),
            style => self.until_settled(raw, style),
        }
        &self.out
    }

    /// A new space or a decoded entity can make a mention or a token of what was none.
    fn until_settled(&mut self, raw: &str, style: Style) {
        let mut before = raw.to_owned();
        for _ in 0..MOST_ROUNDS {
            self.out.clear();
            self.verbatim.write(&before, style, &mut self.out);
            if style == Style::Bertweet {
                let text = std::mem::take(&mut self.out.text);
                self.out.clear();
                tweet_tokens::write(&text, &mut self.out);
            }
            if self.out.text == before {
                break;
            }
            before.clone_from(&self.out.text);
        }
    }

    fn as_ct_bert(&mut self, raw: &str) {
        self.out.clear();
        let decoded = entities::decode(raw);
        self.out.may_need_spaces = spacing::may_apply(&decoded);
        let mut rest = &*decoded;
        loop {
            let (plain, tail) = rest.split_at(plain_length(rest, self.stretch.ends_with(' ')));
            self.stretch.push_str(plain);
            let Some(c) = tail.chars().next() else { break };
            rest = &tail[c.len_utf8()..];
            if let Some((name, after)) = emoji::starting(tail) {
                self.push_emoji(name);
                rest = after;
            } else if let Some(name) = emoji::keycap(&self.stretch, c) {
                self.stretch.pop();
                self.push_emoji(name);
            } else {
                chars::push(c, rest, &mut self.stretch);
            }
        }
        self.end_stretch();
    }

    fn push_emoji(&mut self, name: &str) {
        self.end_stretch();
        let start = self.out.begin(None);
        let text = &mut self.out.text;
        text.push(':');
        if name.is_ascii() {
            text.push_str(name);
        } else {
            for c in name.chars() {
                chars::fold(c, text);
            }
        }
        text.push(':');
        if !self.options.cased {
            chars::lower_from(text, start);
        }
        self.out.mark_from(start);
    }

    fn end_stretch(&mut self) {
        let lower = if self.options.cased {
            // ASCII only, so that offsets hold for both.
            self.lower.clone_from(&self.stretch);
            self.lower.make_ascii_lowercase();
            &self.lower
        } else {
            chars::lower_from(&mut self.stretch, 0);
            &self.stretch
        };
        let mut done = 0;
        placeholders::for_each(lower, |placeholder, range| {
            self.out.push_text(&self.stretch[done..range.start]);
            self.out.push_placeholder(placeholder);
            done = range.end;
        });
        self.out.push_text(&self.stretch[done..]);
        self.stretch.clear();
    }
}

/// How many bytes at the start need no work: printable ASCII with no space after a space, and
/// settled letters.
fn plain_length(text: &str, after_space: bool) -> usize {
    if after_space && text.starts_with(' ') {
        return 0;
    }
    let mut rest = text;
    loop {
        let others = &rest[ascii::printable(rest, true)..];
        rest = others.trim_start_matches(chars::is_settled);
        if rest.len() == others.len() {
            return text.len() - rest.len();
        }
    }
}
