//! The ways in which exporters write a field, and how to get its value back.

mod escapes;
mod languages;
mod markup;

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64;

pub(super) use escapes::has_backslash_escape;
pub(super) use languages::language_code;
pub(super) use markup::has_markdown_link;

/// How a field is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Form {
    #[default]
    Plain,
    /// A text of unknown origin, which may show its form: see [`Form::shown_by`].
    Guessed,
    Html,
    /// Reddit's: Markdown, with HTML's entities on top.
    Markdown,
    /// `\n` for a line break, and no other escape.
    LineBreaks,
    /// `\n`, `\"` and `\u2019`.
    Backslashes,
    /// With the quotes and escapes of a JSON string.
    JsonString,
    /// `b'caf\xc3\xa9'`
    PythonBytes,
    /// `caf<U+00E9>`, and `NA` for nothing.
    R,
    /// CrowdTangle's `short:=:long` for a link.
    LinkPairs,
    /// Telegram's list of strings and styled strings.
    Pieces,
    /// Label Studio's annotations.
    Choices,
    /// ActivityPub's language, which is the key of the text.
    FirstKey,
    /// An id at the end of an address or after a prefix.
    LastNumber,
    /// A Bluesky address, which names the author.
    Address,
    /// An id that may be a row number.
    Counted,
    /// An id that is distinct only within its chat.
    PerChat,
    /// A time in China.
    Beijing,
    /// A time that counts from the day of collecting, which no record has.
    Relative,
    /// The time inside a tweet's id.
    Snowflake,
    /// False for true.
    Negated,
}

impl Form {
    /// The form of one value. Only those that no author would type are told from a single text.
    pub fn shown_by(self, text: &str) -> Self {
        match self {
            Self::Guessed if escapes::is_python_bytes(text) => Self::PythonBytes,
            Self::Guessed if memchr::memchr(b'<', text.as_bytes()).is_none() => Self::Plain,
            Self::Guessed if markup::is_html(text) => Self::Html,
            Self::Guessed if escapes::has_r_escape(text) => Self::R,
            Self::Guessed => Self::Plain,
            Self::Beijing if is_relative(text.trim()) => Self::Relative,
            known => known,
        }
    }

    /// Replaces `cell` by its value.
    pub fn undo(self, cell: &mut Cow<str>) {
        let value = match self {
            Self::Html => markup::html(cell),
            Self::Markdown => markup::markdown(cell),
            Self::LineBreaks => {
                memchr::memchr(b'\\', cell.as_bytes()).map(|_| cell.replace("\\n", "\n"))
            }
            Self::Backslashes => escapes::backslashes(cell),
            Self::JsonString => escapes::json_string(cell),
            Self::PythonBytes => Some(escapes::python_bytes(cell)),
            Self::R if cell.trim() == "NA" => Some(String::new()),
            Self::R => escapes::r(cell),
            Self::LinkPairs => cell.contains(":=:").then(|| long_links(cell)),
            Self::LastNumber => Some(last_number(cell).to_owned()),
            Self::Address => Some(address(cell).unwrap_or_default()),
            Self::Beijing => {
                (cell.contains(':') && !cell.contains(['+', 'Z'])).then(|| format!("{cell} +08:00"))
            }
            Self::Relative => Some(String::new()),
            Self::Snowflake => Some(snowflake(cell).map(|s| s.to_string()).unwrap_or_default()),
            Self::Negated => Some(cell.trim().eq_ignore_ascii_case("false").to_string()),
            _ => None,
        };
        if let Some(value) = value {
            *cell = value.into();
        }
    }

    /// What to tell the user about a field in this form.
    pub fn note(self) -> Option<&'static str> {
        Some(match self {
            Self::Html => "HTML is removed",
            Self::Markdown => "Markdown is removed",
            Self::LineBreaks => "\\n is a line break",
            Self::Backslashes => "escapes such as \\n and \\u2019 are decoded",
            Self::JsonString => "JSON strings are decoded",
            Self::PythonBytes => "Python's b'...' is decoded",
            Self::R => "R's <U+...> is decoded",
            Self::Beijing => "a time of day with no zone is China's",
            Self::Relative => {
                "a time such as 5分钟前, 昨天 or 03-16 shows no year, and is left empty"
            }
            Self::Snowflake => "the time is worked out from the id",
            _ => return None,
        })
    }
}

/// The id of a Bluesky post: its key, and in place of its author a hash.
pub(super) fn owned_id(owner: &str, key: &str) -> String {
    // The quotes are part of ids that corpora already hold.
    format!("{key}-{:08x}", xxh3_64(["\"", owner, "\"", key].concat().as_bytes()) >> 32)
}

pub(super) fn is_address(id: &str) -> bool {
    id.starts_with("at://")
}

fn address(uri: &str) -> Option<String> {
    let (owner, rest) = uri.strip_prefix("at://")?.split_once('/')?;
    Some(owned_id(owner, rest.rsplit('/').next()?))
}

/// Nothing if the number is too short for an id, as at the end of a page's name.
fn last_number(cell: &str) -> &str {
    let cell = cell.trim().trim_end_matches(['/', '"']);
    let number = &cell[cell.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
    if number.len() > 8 { number } else { "" }
}

/// Weibo shows `刚刚`, `5分钟前`, `昨天 12:30`, and within the year `03-16` or `03月16日`.
fn is_relative(time: &str) -> bool {
    let day = time.split(' ').next().unwrap_or(time);
    ["刚刚", "前", "今天", "昨天"].iter().any(|sign| day.contains(sign))
        || day.contains('月') && !day.contains('年')
        || day.split_once('-').is_some_and(|(month, day)| month.len() <= 2 && day.len() <= 2)
}

/// Seconds since 1970. Ids have held the time since November 2010.
fn snowflake(id: &str) -> Option<u64> {
    let id: u64 = id.trim().parse().ok().filter(|&id| id > 1 << 40)?;
    Some(((id >> 22) + 1_288_834_974_657) / 1000)
}

/// CrowdTangle writes a link as it was typed, then `:=:`, then where it leads.
fn long_links(text: &str) -> String {
    let words = text.split_inclusive(char::is_whitespace);
    words.map(|word| word.split_once(":=:").map_or(word, |(_, long)| long)).collect()
}
