//! Figures over time, as charts want them: one line for each group.

mod matcher;
mod metric;
mod variable;

use std::collections::BTreeMap;

use chrono::TimeDelta;
use rust_decimal::Decimal;
use serde_json::Value;

pub use self::{
    matcher::{Matcher, accept_all},
    metric::{Metric, SHARED_DIMENSIONS},
    variable::values_in,
};
use super::{
    cost::{answer::Cost, query::CostStep},
    money::Money,
    time::{Range, Time},
};

/// The ledger lags by a few seconds, which would bend an average over a shorter time.
const SHORTEST_AVERAGE: TimeDelta = TimeDelta::minutes(5);

#[derive(Clone, Debug)]
pub struct SeriesQuery {
    pub metric: Metric,
    pub range: Range,
    /// `None` is one bucket.
    pub step: Option<CostStep>,
    pub group_by: Vec<String>,
    pub matchers: Vec<Matcher>,
    /// Of `time_to_ready`, from 1 to 100.
    pub percentile: u8,
}

/// Launches, removals or failures that have the same bucket and facts.
pub struct Occurrences {
    /// Any time in the bucket.
    pub at: Time,
    pub facts: Value,
    pub count: i64,
    pub seconds_to_ready: Vec<i64>,
}

#[derive(Debug, Default)]
pub struct Series {
    /// A value for each dimension of `group_by`.
    pub group: Vec<Option<String>>,
    pub currency: Option<String>,
    /// By the start of the bucket. `None` where nothing was recorded, or nothing has a price.
    pub points: BTreeMap<Time, Option<Decimal>>,
    /// The hours of nodes, disks and fees that its money leaves out.
    pub unpriced_hours: f64,
}

/// The shortest step that is at least `interval` long and gives at most `most` points. `None` if none does.
pub fn step_for(range: Range, interval: TimeDelta, most: usize) -> Option<CostStep> {
    let lengths = [TimeDelta::hours(1), TimeDelta::days(1), TimeDelta::days(31)];
    let fits = |(step, length): &(&CostStep, _)| *length >= interval && step.buckets(range).nth(most).is_none();
    CostStep::ALL.iter().zip(lengths).find(fits).map(|(step, _)| *step)
}

impl SeriesQuery {
    pub fn buckets(&self) -> Vec<Range> {
        let all = self.step.map_or(vec![self.range], |step| step.buckets(self.range).collect());
        let is_sound = |bucket: &Range| !self.metric.is_average() || bucket.to - bucket.from >= SHORTEST_AVERAGE;
        all.iter().copied().filter(|bucket| all.len() == 1 || is_sound(bucket)).collect()
    }

    /// Has only the points for which there is an item.
    pub fn of_costs(&self, items: &[Cost]) -> Vec<Series> {
        let mut lines = BTreeMap::<_, Series>::new();
        for item in items {
            let hours = |hours: f64| Decimal::try_from(hours).ok();
            let value = match self.metric {
                Metric::Nodes => hours(item.node_hours).filter(|hours| !hours.is_zero()),
                Metric::UnpricedNodes => hours(item.unpriced_hours).filter(|_| item.node_hours > 0.0),
                _ => item.cost.map(Money::decimal),
            };
            if value.is_none() && !self.metric.is_money() {
                continue;
            }
            let seconds = Decimal::from((item.end - item.start).num_seconds().max(1));
            let value =
                value.map(|sum| if self.metric.is_average() { sum * Decimal::from(3_600) / seconds } else { sum });
            let group = Vec::from_iter(self.group_by.iter().map(|name| item.group.get(name).cloned().flatten()));
            let currency = item.currency.clone().filter(|_| self.metric.is_money());
            let line = lines.entry((group, currency)).or_default();
            let point = line.points.entry(item.start).or_default();
            *point = point.iter().copied().chain(value).reduce(Decimal::saturating_add);
            if self.metric.is_money() {
                line.unpriced_hours += item.unpriced_hours + item.unpriced_extra_hours;
            }
        }
        lines.into_iter().map(|((group, currency), line)| Series { group, currency, ..line }).collect()
    }

    /// Likewise.
    pub fn of_history(&self, occurrences: Vec<Occurrences>) -> Vec<Series> {
        let mut lines = BTreeMap::<_, BTreeMap<_, (i64, Vec<i64>)>>::new();
        for some in occurrences.into_iter().filter(|some| accept_all(&self.matchers, &some.facts)) {
            let group = Vec::from_iter(self.group_by.iter().map(|name| some.facts[name].as_str().map(str::to_owned)));
            let start = self.step.map_or(self.range.from, |step| step.floor(some.at).max(self.range.from));
            let (count, seconds) = lines.entry(group).or_default().entry(start).or_default();
            *count += some.count;
            seconds.extend(some.seconds_to_ready);
        }
        let value = |(count, seconds)| match self.metric {
            Metric::TimeToReady => nearest_rank(seconds, self.percentile).map(Decimal::from),
            _ => Some(Decimal::from(count)),
        };
        let line = |(group, points): (_, BTreeMap<_, _>)| Series {
            group,
            points: points.into_iter().map(|(start, sums)| (start, value(sums))).collect(),
            ..Series::default()
        };
        lines.into_iter().map(line).collect()
    }

    /// Gives each line a point for each bucket. Only a count is zero where nothing was recorded.
    pub fn fill(&self, mut lines: Vec<Series>) -> Vec<Series> {
        if lines.is_empty() && self.group_by.is_empty() {
            lines.push(Series::default());
        }
        let is_count = !self.metric.is_of_ledger() && self.metric != Metric::TimeToReady;
        let (buckets, absent) = (self.buckets(), is_count.then_some(Decimal::ZERO));
        for line in &mut lines {
            let point = |bucket: &Range| line.points.get(&bucket.from).copied().unwrap_or(absent);
            line.points =
                buckets.iter().map(|bucket| (bucket.from, point(bucket).map(|value| value.round_dp(10)))).collect();
        }
        lines
    }
}

fn nearest_rank(mut values: Vec<i64>, percentile: u8) -> Option<i64> {
    values.sort_unstable();
    values.get((values.len() * usize::from(percentile)).div_ceil(100).checked_sub(1)?).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::time::at;

    #[test]
    fn the_step_keeps_to_the_interval_and_the_number_of_points() {
        let step = |days, minutes, most| {
            step_for(
                Range { from: at("00:00"), to: at("00:00") + TimeDelta::days(days) },
                TimeDelta::minutes(minutes),
                most,
            )
        };
        assert_eq!(step(1, 5, 24), Some(CostStep::Hour));
        assert_eq!(step(1, 5, 23), Some(CostStep::Day));
        assert_eq!(step(90, 180, 800), Some(CostStep::Day));
        assert_eq!(step(365, 5, 100), Some(CostStep::Month));
        assert_eq!(step(365, 5, 1), None);
    }

    #[test]
    fn percentiles_are_values_that_occurred() {
        assert_eq!([1, 50, 95].map(|rank| nearest_rank(vec![40, 10, 30, 20], rank)), [Some(10), Some(20), Some(40)]);
        assert_eq!(nearest_rank(Vec::new(), 50), None);
    }
}
