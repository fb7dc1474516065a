//! Days, weeks and months, in UTC.

use chrono::{Datelike, NaiveDate};
use serde::{Deserialize, Serialize};

/// A count of days since 1970.
pub type Day = i32;

/// In place of the day of a post that has no time.
pub const UNDATED: Day = Day::MIN;

pub(crate) const DAY_IN_MILLISECONDS: i64 = 86_400_000;

/// The length of a period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum By {
    /// From midnight.
    Day,
    /// From Monday.
    #[default]
    Week,
    /// From its first day.
    Month,
    /// One period, which also has the posts without a time.
    All,
}

/// The day of a time since 1970, of which a day has `per_day` units. A year that does not have
/// four digits is damage.
pub(crate) fn day(time: i64, per_day: i64) -> Day {
    match time.div_euclid(per_day) {
        day @ -354_285..2_932_532 => day as Day,
        _ => UNDATED,
    }
}

/// The day of a post's time.
pub(crate) fn day_of(milliseconds: Option<i64>) -> Day {
    milliseconds.map_or(UNDATED, |time| day(time, DAY_IN_MILLISECONDS))
}

impl By {
    /// The first day of the period that holds `day`. The only period of [`By::All`] has none.
    pub fn start(self, day: Day) -> Day {
        match self {
            _ if day == UNDATED => UNDATED,
            Self::Day => day,
            // 1970 began on a Thursday.
            Self::Week => day - (day + 3).rem_euclid(7),
            Self::Month => {
                NaiveDate::from_epoch_days(day).map_or(UNDATED, |d| day - d.day0() as Day)
            }
            Self::All => UNDATED,
        }
    }
}
