//! A query for figures over time, and the lines that answer it.
//!
//! A *bucket* is one step of the query's range, such as an hour or a day. A *dimension* is a fact
//! that figures can be grouped or filtered by, such as `pool`.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use rust_decimal::Decimal;
use serde_json::Value;

use crate::domain::base::directory::Place;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::query::CostStep;
use crate::domain::series::matcher::Matcher;
use crate::domain::series::metric::Metric;

/// The ledger lags by a few seconds, which would distort an average over a shorter time than this.
const SHORTEST_AVERAGE: TimeDelta = TimeDelta::minutes(5);

/// A query for one metric over time.
#[derive(Clone, Debug)]
pub struct SeriesQuery {
    pub metric: Metric,
    pub range: Range,
    /// The length of a bucket. `None` makes the whole range one bucket.
    pub step: Option<CostStep>,
    /// The dimensions whose values tell the lines apart.
    pub group_by: Vec<String>,
    pub matchers: Vec<Matcher>,
    /// Which percentile of `time_to_ready` is wanted, from 1 to 100.
    pub percentile: u8,
}

/// Launches, removals or failures that have the same bucket and facts.
pub struct Occurrences {
    /// Any time in the bucket.
    pub at: Time,
    /// A JSON object with a field for each dimension.
    pub facts: Value,
    pub count: i64,
    /// How long each launched node took to become ready.
    pub seconds_to_ready: Vec<i64>,
}

/// One line of a chart.
#[derive(Debug, Default)]
pub struct Series {
    /// The line's value in each dimension of the query's `group_by`.
    pub group: Vec<Option<String>>,
    pub place: Place,
    /// The same values for a legend, where two clusters or pools of one name must be told apart.
    pub titles: Vec<Option<String>>,
    pub currency: Option<String>,
    /// The figures by the start of their bucket. A figure is `None` where nothing was recorded, or
    /// where nothing has a price.
    pub points: BTreeMap<Time, Option<Decimal>>,
    /// The node-hours that have no price, and so are missing from a line of money.
    pub unpriced_hours: f64,
    /// The hours of disks and fees that have no price, and so are missing from a line of money.
    pub unpriced_extra_hours: f64,
    /// The part of the whole range's cost for which another price stands in.
    pub guessed_cost: Decimal,
}

/// The answer to a [`SeriesQuery`].
pub struct Lines {
    pub series: Vec<Series>,
    pub scope: QueryContext,
    /// The query's range. For an average, it is only the part since the first node.
    pub range: Range,
}

impl SeriesQuery {
    /// The buckets in which each line has a point.
    pub fn buckets(&self) -> Vec<Range> {
        let Some(step) = self.step else {
            return vec![self.range];
        };
        let mut buckets: Vec<Range> = step.buckets(self.range).collect();
        if self.metric.is_average() && buckets.len() > 1 {
            buckets.retain(|bucket| bucket.to - bucket.from >= SHORTEST_AVERAGE);
        }
        buckets
    }

    pub(super) fn is_grouped_by(&self, dimension: &str) -> bool {
        self.group_by.iter().any(|grouped| grouped == dimension)
    }
}

/// The shortest step that is at least `interval` long and gives at most `max_points` points, if
/// there is such a step.
pub fn step_for(range: Range, interval: TimeDelta, max_points: usize) -> Option<CostStep> {
    for &step in CostStep::ALL {
        let is_long_enough = longest_bucket(step) >= interval;
        if is_long_enough && step.buckets(range).nth(max_points).is_none() {
            return Some(step);
        }
    }
    None
}

fn longest_bucket(step: CostStep) -> TimeDelta {
    match step {
        CostStep::Hour => TimeDelta::hours(1),
        CostStep::Day => TimeDelta::days(1),
        CostStep::Month => TimeDelta::days(31),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::time::at;

    #[test]
    fn the_step_keeps_to_the_interval_and_the_number_of_points() {
        let step = |days, interval_minutes, max_points| {
            let from = at("00:00");
            let to = from + TimeDelta::days(days);
            step_for(
                Range { from, to },
                TimeDelta::minutes(interval_minutes),
                max_points,
            )
        };
        assert_eq!(step(1, 5, 24), Some(CostStep::Hour));
        assert_eq!(step(1, 5, 23), Some(CostStep::Day));
        assert_eq!(step(90, 180, 800), Some(CostStep::Day));
        assert_eq!(step(365, 5, 100), Some(CostStep::Month));
        assert_eq!(step(365, 5, 1), None);
    }
}
