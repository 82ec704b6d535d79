//! Chooses which of a cluster's stale rollups to make next. The newest come first, since they are
//! the most read.

use chrono::TimeDelta;

use crate::domain::allocation::period;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::plan::HOURLY_DAYS;
use crate::domain::costs::query::CostStep;

/// Hourly rollups are written for a day longer than they are read, and kept for longer still.
const DAYS_WITH_HOURS_WRITTEN: i64 = HOURLY_DAYS + 1;
pub const DAYS_WITH_HOURS_KEPT: i64 = HOURLY_DAYS + 3;
/// How many older days are summed at once.
const DAYS_AT_ONCE: i64 = 30;

/// The rollups that one transaction writes. A range is empty if it writes none of that kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    /// The days to sum. A day that is not over is summed up to its last whole hour.
    pub days: Range,
    /// The hours to write. The last may end early, where the allocation does.
    pub hours: Range,
}

impl Work {
    /// `stale` is sorted, and ends at `allocated_until` at the latest.
    pub fn next(stale: &[Range], allocated_until: Time, now: Time) -> Option<Self> {
        let newest = stale.last()?;
        let day_end = CostStep::Day.ceil(newest.to);
        let day = Range {
            from: day_end - TimeDelta::days(1),
            to: day_end.min(allocated_until),
        };
        let first_stale = stale.iter().find_map(|span| span.within(day))?;
        let mut work = Self {
            days: Range {
                from: day.from,
                to: CostStep::Hour.floor(day.to),
            },
            hours: Range {
                from: CostStep::Hour.floor(first_stale.from),
                to: day.to,
            },
        };

        let is_only_the_open_hour = work.hours.from >= work.days.to;
        if is_only_the_open_hour {
            work.days.from = work.days.to;
        }
        if day_end < now - TimeDelta::days(DAYS_WITH_HOURS_WRITTEN) {
            let earliest = day_end - TimeDelta::days(DAYS_AT_ONCE);
            work.days.from = CostStep::Day.floor(newest.from).max(earliest);
            work.hours.from = work.hours.to;
        }
        Some(work)
    }

    /// The time whose runs are read, and which is no longer stale afterwards.
    pub fn range(&self) -> Range {
        Range {
            from: self.days.from.min(self.hours.from),
            to: self.hours.to,
        }
    }

    /// The weeks that are summed from their days afterwards, since this leaves them complete.
    pub fn completed_weeks(&self, still_stale: &[Range], allocated_until: Time) -> Vec<Range> {
        let mut weeks = period::weeks_around(self.days);
        weeks.retain(|week| {
            let is_stale = still_stale.iter().any(|span| span.within(*week).is_some());
            week.to <= allocated_until && !is_stale
        });
        weeks
    }

    /// The days that are over, whose churn is summed too.
    pub fn whole_days(&self) -> Option<Range> {
        CostStep::Day.whole_buckets(self.days)
    }
}
