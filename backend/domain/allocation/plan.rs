//! Chooses what to read for each part of a query's range, in one cluster.
//!
//! ```text
//! | pieces | hours | days | weeks | days | hours | carried on |
//!                                                ^ allocated_until
//! ```
//!
//! Runs answer wherever a rollup is stale or missing. Every source gives the same figures.

use chrono::TimeDelta;

use crate::domain::allocation::period::{self, Period};
use crate::domain::allocation::rollup::Detail;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::plan::HOURLY_DAYS;
use crate::domain::costs::query::CostStep;

const SECOND: TimeDelta = TimeDelta::seconds(1);

/// How far one cluster's rollups can be relied on.
pub struct Progress {
    pub cluster: ClusterId,
    /// Where the rollups end, or `None` if there are none.
    pub allocated_until: Option<Time>,
    /// The times before that for which they are out of date.
    pub stale: Vec<Range>,
    /// The instant up to which the cluster's live nodes have cost something.
    pub accrued_until: Option<Time>,
    /// Whether anything has cost money since `allocated_until`.
    pub has_later_costs: bool,
    /// Whether the pods have been watched without a break since just before `allocated_until`.
    pub has_watched_pods_since: bool,
}

/// What answers for a part of the range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Sums(Period),
    Pieces,
    /// The rates of the last pieces are carried on past the end of the rollups. Only the nodes on
    /// which something has changed `since` then are read from their runs.
    CarriedOn {
        since: Time,
    },
    Runs,
}

/// One part of the range in one cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    pub cluster: ClusterId,
    pub source: Source,
    pub during: Range,
}

impl Progress {
    /// The days of a range that daily rollups answer for. The last may be the day that is not over,
    /// up to its last whole hour.
    pub fn summed_days(&self, range: Range) -> Vec<Range> {
        let Some(allocated_until) = self.allocated_until else {
            return Vec::new();
        };
        let summed_until = CostStep::Hour.floor(allocated_until);
        let mut days = Range {
            from: CostStep::Day.ceil(range.from),
            to: summed_until,
        };
        if range.to < summed_until {
            days.to = CostStep::Day.floor(range.to);
        }

        let stale = self.stale.iter().filter_map(|span| span.within(days));
        let stale_days: Vec<_> = stale.map(|span| widen(span, CostStep::Day)).collect();
        days.without(&stale_days)
    }

    /// `detail` is `None` for a query that no rollup has the dimensions of.
    pub fn plan(
        &self,
        range: Range,
        step: Option<CostStep>,
        detail: Option<Detail>,
        now: Time,
    ) -> Vec<Read> {
        let (Some(allocated_until), Some(detail)) = (self.allocated_until, detail) else {
            return vec![self.read(Source::Runs, range)];
        };
        let days = match step {
            Some(CostStep::Hour) => Vec::new(),
            _ => self.summed_days(range),
        };
        let mut reads = Vec::new();
        for during in &days {
            reads.extend(self.read_days(*during, step));
        }

        let allocated = Range {
            from: range.from,
            to: range.to.min(allocated_until),
        };
        let without_hours = self.times_without_hours(now);
        for rest in allocated.without(&days) {
            let with_hours = rest.without(&without_hours);
            for during in rest.without(&with_hours) {
                reads.push(self.read(Source::Runs, during));
            }
            for during in with_hours {
                reads.extend(self.read_hours(during, detail));
            }
        }

        let later = Range {
            from: range.from.max(allocated_until),
            to: range.to,
        };
        if later.from < later.to && self.has_later_costs {
            let last_second = last_second_before(allocated_until);
            let has_last_pieces = !last_second.without(&without_hours).is_empty();
            let source = if has_last_pieces && self.has_watched_pods_since {
                Source::CarriedOn {
                    since: allocated_until,
                }
            } else {
                Source::Runs
            };
            reads.push(self.read(source, later));
        }
        reads
    }

    /// The hours whose rollups are stale, or too old to be kept.
    fn times_without_hours(&self, now: Time) -> Vec<Range> {
        let mut times = vec![Range {
            from: Time::MIN_UTC,
            to: CostStep::Hour.ceil(now - TimeDelta::days(HOURLY_DAYS)),
        }];
        times.extend(self.stale.iter().map(|span| widen(*span, CostStep::Hour)));
        times
    }

    fn read_days(&self, days: Range, step: Option<CostStep>) -> Vec<Read> {
        // A week lies across the buckets of every step.
        let weeks = match step {
            None => period::whole_weeks(days),
            Some(_) => None,
        };
        let of_weeks = weeks.map(|weeks| self.read(Source::Sums(Period::Week), weeks));
        let mut reads = Vec::from_iter(of_weeks);
        for during in days.without(weeks.as_slice()) {
            reads.push(self.read(Source::Sums(Period::Day), during));
        }
        reads
    }

    fn read_hours(&self, range: Range, detail: Detail) -> Vec<Read> {
        let summed = match detail {
            Detail::Namespace | Detail::Workload => self.summed_hours(range),
            Detail::Owner | Detail::Pieces | Detail::LastPieces => None,
        };
        let of_hours = summed.map(|hours| self.read(Source::Sums(Period::Hour), hours));
        let mut reads = Vec::from_iter(of_hours);
        for during in range.without(summed.as_slice()) {
            reads.push(self.read(Source::Pieces, during));
        }
        reads
    }

    /// The whole hours of a range. The last hour of the rollups is whole as far as they go.
    fn summed_hours(&self, range: Range) -> Option<Range> {
        let from = CostStep::Hour.ceil(range.from);
        let to = if self.allocated_until == Some(range.to) {
            range.to
        } else {
            CostStep::Hour.floor(range.to)
        };
        (from < to).then_some(Range { from, to })
    }

    fn read(&self, source: Source, during: Range) -> Read {
        Read {
            cluster: self.cluster,
            source,
            during,
        }
    }
}

pub fn last_second_before(instant: Time) -> Range {
    Range {
        from: instant - SECOND,
        to: instant,
    }
}

/// The whole buckets that a range touches.
fn widen(range: Range, step: CostStep) -> Range {
    Range {
        from: step.floor(range.from),
        to: step.ceil(range.to),
    }
}
