//! The lengths of time for which costs are summed by pod.

use chrono::{Datelike, TimeDelta};

use crate::domain::base::time::{self, Range, Time};
use crate::domain::base::vocabulary::vocabulary;

const WEEK: TimeDelta = TimeDelta::weeks(1);

vocabulary! {
    /// How long the bucket of a rollup is. A week starts on Monday.
    Period {
        Hour = "hour", "Hourly";
        Day = "day", "Daily";
        Week = "week", "Weekly";
    }
}

fn start_of_week(at: Time) -> Time {
    let days_since_monday = at.weekday().num_days_from_monday();
    time::start_of_day(at) - TimeDelta::days(days_since_monday.into())
}

/// The part of a range that consists of whole weeks, if it has any.
pub fn whole_weeks(range: Range) -> Option<Range> {
    let from = start_of_week(range.from - TimeDelta::seconds(1)) + WEEK;
    let to = start_of_week(range.to);
    (from < to).then_some(Range { from, to })
}

/// Each week that a range has a part of.
pub fn weeks_around(range: Range) -> Vec<Range> {
    let mut weeks = Vec::new();
    let mut from = start_of_week(range.from);
    while from.max(range.from) < range.to {
        let to = from + WEEK;
        weeks.push(Range { from, to });
        from = to;
    }
    weeks
}
