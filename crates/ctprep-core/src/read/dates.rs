//! Times as platforms, libraries and spreadsheets spell them.

use std::sync::LazyLock;

use chrono::format::{self, Item, Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};

/// Whether the day or the month comes first in a date such as 01/02/2020.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// Day first.
    Dmy,
    /// Month first.
    Mdy,
}

/// Why a time could not be read.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DateError {
    /// It is spelled in no known way. The value is not quoted: in a shifted row it is a post.
    #[error("the time is in no known spelling; see --time-column")]
    Unknown,
    /// It can be read in two ways.
    #[error("the date {0} may have the day or the month first; pass --date-order dmy or mdy")]
    Ambiguous(String),
}

impl DateError {
    /// What to tell a user whose post goes on without its time.
    pub(super) fn remark(&self) -> &'static str {
        match self {
            Self::Unknown => "times in no known spelling are left empty; see --time-column",
            Self::Ambiguous(_) => {
                "dates that may have the day or the month first are left empty; \
                 pass --date-order dmy or mdy"
            }
        }
    }
}

static TWITTER: LazyLock<Vec<Item>> =
    LazyLock::new(|| StrftimeItems::new("%b %d %T %z %Y").collect());
const YEAR_FIRST: [&str; 5] = ["%Y-%m-%d", "%Y年%m月%d日", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"];
const WITH_MONTH_NAME: [&str; 7] = [
    "%A %B %d %Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %B %d, %Y",
    "%A, %d %B %Y",
];
const CLOCKS: [&str; 5] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M", "%H%M%S"];
/// Zone names that mean one thing in archives of posts, with their hours from UTC.
const ZONES: [(&str, i64); 33] = [
    ("", 0),
    ("Z", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("BST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
    ("BRT", -3),
    ("ART", -3),
    ("WET", 0),
    ("WEST", 1),
    ("WAT", 1),
    ("SAST", 2),
    ("EAT", 3),
    ("PKT", 5),
    ("WIB", 7),
    ("SGT", 8),
    ("HKT", 8),
    ("JST", 9),
    ("KST", 9),
    ("AEST", 10),
    ("AEDT", 11),
    ("NZST", 12),
];

/// Milliseconds since 1970. A time without a zone is taken as UTC.
pub fn parse(text: &str, order: Option<DateOrder>) -> Result<i64, DateError> {
    if let Some(time) = twitter(text).or_else(|| rfc_3339(text)).or_else(|| number(text)) {
        return Ok(time);
    }
    if let Some(text) = with_year_before_clock(text) {
        return parse(&text, order);
    }
    let (date, rest) = match year_last(text) {
        Some((readings, rest)) => match (readings, order) {
            ([date, _], Some(DateOrder::Dmy)) | ([_, date], Some(DateOrder::Mdy)) => date,
            ([Some(a), Some(b)], None) if a != b => {
                return Err(DateError::Ambiguous(text[..text.len() - rest.len()].to_owned()));
            }
            ([a, b], None) => a.or(b),
        }
        .map(|date| (date, rest)),
        None => spelled_date(text),
    }
    .filter(|(date, _)| (100..9999).contains(&date.year()))
    .ok_or(DateError::Unknown)?;
    let rest = rest.trim_start_matches(['T', ',', ' ']).trim_start_matches("at ");
    let clock = CLOCKS.iter().find_map(|format| NaiveTime::parse_and_remainder(rest, format).ok());
    let (clock, zone) = clock.unwrap_or((NaiveTime::MIN, rest));
    let offset = zone_minutes(zone.trim()).ok_or(DateError::Unknown)?;
    Ok(date.and_time(clock).and_utc().timestamp_millis() - offset * 60_000)
}

/// Whether `text` is a time of day alone.
pub(super) fn is_clock(text: &str) -> bool {
    text.contains(':')
        && CLOCKS.iter().any(|format| NaiveTime::parse_from_str(text, format).is_ok())
}

/// The order that a date proves, by being impossible in the other.
pub(super) fn order_shown_by(text: &str) -> Option<DateOrder> {
    match year_last(text)?.0 {
        [Some(_), None] => Some(DateOrder::Dmy),
        [None, Some(_)] => Some(DateOrder::Mdy),
        _ => None,
    }
}

/// `Fri Jan 17 11:59:45 +0000 2020`
fn twitter(text: &str) -> Option<i64> {
    let is_shaped = text.len() == 30 && text.as_bytes()[13] == b':' && text.as_bytes()[3] == b' ';
    let mut parsed = Parsed::new();
    format::parse(&mut parsed, text.get(4..).filter(|_| is_shaped)?, TWITTER.iter()).ok()?;
    Some(parsed.to_datetime().ok()?.timestamp_millis())
}

/// `Mon Apr 06 22:19:45 PDT 2009`, as Java writes it, in the order that other spellings have.
fn with_year_before_clock(text: &str) -> Option<String> {
    text.starts_with(|c: char| c.is_ascii_alphabetic()).then_some(())?;
    let [_, month, day, clock, zone, year] = text.splitn(7, ' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    (is_clock(clock) && year.parse::<u16>().is_ok())
        .then(|| format!("{day} {month} {year} {clock} {zone}"))
}

/// `2020-01-17T11:59:45.000Z`. The general way reads it too, but slowly.
fn rfc_3339(text: &str) -> Option<i64> {
    let time =
        DateTime::parse_from_rfc3339(text).ok().filter(|t| (100..9999).contains(&t.year()))?;
    Some(time.timestamp_millis())
}

/// A count since 1970, whose unit shows in its size, or a spreadsheet's count of days.
fn number(text: &str) -> Option<i64> {
    const DAYS_BEFORE_1970: f64 = 25_569.0;
    let value: f64 = text.parse().ok()?;
    let milliseconds = match value {
        3e4..8e4 => ((value - DAYS_BEFORE_1970) * 86_400.0).round() * 1e3,
        1e8..1e10 => value * 1e3,
        1e11..1e13 => value,
        1e14..1e16 => value / 1e3,
        1e17..1e19 => value / 1e6,
        _ => return None,
    };
    Some(milliseconds.round() as i64)
}

/// `16/03/2020` read with the day first and with the month first, and the text after it.
fn year_last(text: &str) -> Option<([Option<NaiveDate>; 2], &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || "/-.".contains(c));
    let date = &text[..text.len() - rest.len()];
    let mut parts = date.split(['/', '-', '.']);
    let (a, b, year) = (parts.next()?, parts.next()?, parts.next()?);
    if a.len() > 2 || parts.next().is_some() {
        return None;
    }
    let (a, b) = (a.parse().ok()?, b.parse().ok()?);
    let year = year.parse::<i32>().ok()? + if year.len() <= 2 { 2000 } else { 0 };
    // No country writes the month first with dots.
    let month_first = NaiveDate::from_ymd_opt(year, a, b).filter(|_| !date.contains('.'));
    Some(([NaiveDate::from_ymd_opt(year, b, a), month_first], rest))
}

fn spelled_date(text: &str) -> Option<(NaiveDate, &str)> {
    let has_year_first = text.bytes().take_while(u8::is_ascii_digit).count() >= 4;
    let formats: &[&str] = if has_year_first { &YEAR_FIRST } else { &WITH_MONTH_NAME };
    let (date, rest) = formats.iter().find_map(|f| NaiveDate::parse_and_remainder(text, f).ok())?;
    Some((if date.year() < 100 { date.with_year(date.year() + 2000)? } else { date }, rest))
}

/// `+05:30`, `-0700`, `UTC+2` or a name, as minutes from UTC.
fn zone_minutes(zone: &str) -> Option<i64> {
    if let Some((_, hours)) = ZONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(zone)) {
        return Some(hours * 60);
    }
    let offset = zone.trim_start_matches("UTC").trim_start_matches("GMT").split(' ').next()?;
    let digits = offset.strip_prefix(['+', '-'])?.replace(':', "");
    let value = i64::from(digits.parse::<u16>().ok()?);
    let minutes = if digits.len() <= 2 { value * 60 } else { value / 100 * 60 + value % 100 };
    Some(if offset.starts_with('-') { -minutes } else { minutes })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: i64 = 1_584_360_000_000;

    #[test]
    fn every_spelling_gives_the_same_time() {
        let spellings = "Mon Mar 16 12:00:00 +0000 2020|2020-03-16T12:00:00.000Z|2020-03-16 12:00|\
            2020-03-16 05:00:00 PDT|2020-03-16T17:30:00+05:30|2020/03/16 12:00:00|16/03/2020 12:00|\
            3/16/20 12:00 PM|16.03.2020 12:00:00|16-Mar-20 12:00|March 16, 2020 at 12:00 PM|\
            Mon Mar 16 05:00:00 PDT 2020|Mon Mar 16 2020 13:00:00 GMT+0100 (Central European Time)|\
            Mon, 16 Mar 2020 12:00:00 GMT|1584360000|1584360000.0|1584360000000|43906.5|20200316T120000Z";
        for text in spellings.split('|') {
            assert_eq!(parse(text, None), Ok(NOON), "{text}");
        }
    }

    #[test]
    fn an_ambiguous_date_is_not_guessed() {
        assert_eq!(parse("01/02/2020 10:00", None), Err(DateError::Ambiguous("01/02/2020".into())));
        assert_eq!(parse("01/02/2020", Some(DateOrder::Dmy)), parse("2020-02-01", None));
        assert_eq!(parse("01/02/2020", Some(DateOrder::Mdy)), parse("2020-01-02", None));
        assert_eq!(parse("2020-03-16 12:00 IST", None), Err(DateError::Unknown));
    }
}
