//! Puts spaces between the tokens of NLTK's `TweetTokenizer`, as BERTweet's authors did.

use std::sync::LazyLock;

use regex::Regex;

use super::placeholders::Placeholder;
use super::style::Style;
use super::{Normalized, emoji};

/// The kinds of token. The first that fits is taken. Links and addresses are gone by now.
const TOKENS: [&str; 14] = [
    // A bare domain.
    r"[a-zA-Z0-9]+(?:[.-][a-zA-Z0-9]+)*\.[a-zA-Z]{2,13}(?-u:\b)/?",
    // An American telephone number.
    r"(?:\+?[01][ *.)-]*)?(?:\(?[0-9]{3}[ *.)-]*)?[0-9]{3}[ *.)-]*[0-9]{4}",
    // Faces, from the eyes and from the mouth, and a heart.
    r"[<>]?[:;=8][-oO*']?[)\](\[dDpP/:}{@|\\]",
    r"[)\](\[dDpP/:}{@|\\][-oO*']?[:;=8][<>]?",
    r"<3",
    // Tags and arrows.
    r"<[^>\s]{1,256}>",
    r"-+>|<-+",
    // Mentions and hashtags.
    r"@\w+",
    r"#+\w[\w'-]*\w",
    // Words with apostrophes or hyphens, numbers, other words, ellipses and single signs.
    r"[\w--\d_][\w'\---\d]+[\w--\d_]",
    r"[+-]?\d+[,/.:-]\d+[+-]?",
    r"\w+",
    r"\.(?: *\.)+",
    r"\S",
];

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&TOKENS.join("|")).expect("a valid pattern"));

const CLITICS: [&str; 6] = ["'m", "'re", "'s", "'ll", "'d", "'ve"];

/// What BERTweet's script changes after tokenising, in order, besides parting the clitics.
const RESPELLINGS: [(&str, &str); 9] = [
    ("cannot ", "can not "),
    ("n't ", " n't "),
    ("n 't ", " n't "),
    ("ca n't", "can't"),
    ("ai n't", "ain't"),
    (" p . m .", " p.m."),
    (" p . m ", " p.m "),
    (" a . m .", " a.m."),
    (" a . m ", " a.m "),
];

/// Writes `text`, whose mentions and links are placeholders already, as tokens.
pub(super) fn write(text: &str, out: &mut Normalized) {
    let mut spaced = space_out(&shorten_runs(&text.replace('’', "'").replace('…', "...")));
    for (from, to) in RESPELLINGS {
        if spaced.contains(from) {
            spaced = spaced.replace(from, to);
        }
    }
    for token in spaced.split_ascii_whitespace() {
        let clitic = CLITICS.iter().find(|&clitic| token.ends_with(clitic));
        let (stem, clitic) = token.split_at(token.len() - clitic.map_or(0, |clitic| clitic.len()));
        [stem, clitic].into_iter().filter(|part| !part.is_empty()).for_each(|t| push(t, out));
    }
}

/// No character but an ASCII letter or digit stands more than three times in a row.
fn shorten_runs(text: &str) -> String {
    let mut run = (' ', 0);
    let is_kept = |&c: &char| {
        run = (c, if run.0 == c { run.1 + 1 } else { 1 });
        run.1 <= 3 || c.is_ascii_alphanumeric()
    };
    text.chars().filter(is_kept).collect()
}

/// The tokens, each with a space after it.
fn space_out(text: &str) -> String {
    let (mut spaced, mut rest) = (String::with_capacity(2 * text.len()), text);
    let mut starts_word = true;
    while !rest.is_empty() {
        let word = starts_word.then(|| rest.split(' ').next()).flatten();
        let token = word.filter(|word| is_whole(word)).or_else(|| Some(TOKEN.find(rest)?.as_str()));
        let Some(token) = token else { break };
        spaced.extend([token, " "]);
        starts_word = rest[token.len()..].starts_with(' ');
        rest = rest[token.len()..].trim_start();
    }
    spaced
}

/// Whether `word` is one token: a plain word, which spares the search, or one that we wrote.
fn is_whole(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic())
        || CLITICS.contains(&word)
        || emoji::is_name(word)
}

fn push(token: &str, out: &mut Normalized) {
    out.space_due = true;
    let starts = |with: &str| token.get(..with.len()).is_some_and(|s| s.eq_ignore_ascii_case(with));
    if token == Placeholder::User.word(Style::Bertweet) {
        return out.push_word(Placeholder::User, Style::Bertweet);
    }
    if starts("http") || starts("www") {
        return out.push_word(Placeholder::Url, Style::Bertweet);
    }
    let start = out.begin(None);
    match emoji::starting(token).filter(|_| token.chars().count() == 1) {
        Some((name, _)) => out.text.extend([":", &name.replace('’', "'"), ":"]),
        None => out.text.push_str(token),
    }
    if emoji::is_name(&out.text[start..]) {
        out.mark_from(start);
    }
}
