//! Asking for figures over time, and shaping the answer as one line for each group.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use rust_decimal::Decimal;
use serde_json::Value;
use uuid::Uuid;

use crate::domain::base::directory::{Directory, Place};
use crate::domain::base::money::Money;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::answer::Cost;
use crate::domain::costs::query::CostStep;
use crate::domain::series::matcher::{Matcher, accept_all};
use crate::domain::series::metric::Metric;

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
    pub place: Place,
    /// The same values for a legend, which tells two clusters or pools of one name apart.
    pub titles: Vec<Option<String>>,
    pub currency: Option<String>,
    /// By the start of the bucket. `None` where nothing was recorded, or nothing has a price.
    pub points: BTreeMap<Time, Option<Decimal>>,
    /// The node-hours that its money leaves out.
    pub unpriced_hours: f64,
    /// The hours of disks and fees that its money leaves out.
    pub unpriced_extra_hours: f64,
    /// The cost in the whole range for which another price stands in.
    pub guessed_cost: Decimal,
}

/// The answer to a [`SeriesQuery`].
pub struct Lines {
    pub series: Vec<Series>,
    pub scope: QueryContext,
    /// The query's, or for an average the part of it since the first node.
    pub range: Range,
}

/// The shortest step that is at least `interval` long and gives at most `most` points. `None` if none does.
pub fn step_for(range: Range, interval: TimeDelta, most: usize) -> Option<CostStep> {
    let lengths = [TimeDelta::hours(1), TimeDelta::days(1), TimeDelta::days(31)];
    let fits = |(step, length): &(&CostStep, _)| {
        *length >= interval && step.buckets(range).nth(most).is_none()
    };
    CostStep::ALL
        .iter()
        .zip(lengths)
        .find(fits)
        .map(|(step, _)| *step)
}

impl SeriesQuery {
    pub fn buckets(&self) -> Vec<Range> {
        let all = self
            .step
            .map_or(vec![self.range], |step| step.buckets(self.range).collect());
        let is_sound = |bucket: &Range| {
            !self.metric.is_average() || bucket.to - bucket.from >= SHORTEST_AVERAGE
        };
        all.iter()
            .copied()
            .filter(|bucket| all.len() == 1 || is_sound(bucket))
            .collect()
    }

    /// Has only the points for which there is an item.
    pub fn of_costs(&self, items: &[Cost]) -> Vec<Series> {
        let mut lines = BTreeMap::<_, Series>::new();
        for item in items {
            let hours = |hours: f64| Decimal::try_from(hours).ok();
            let value = match self.metric {
                Metric::Nodes => hours(item.node_hours).filter(|hours| !hours.is_zero()),
                Metric::UnpricedNodes => {
                    hours(item.unpriced_hours).filter(|_| item.node_hours > 0.0)
                }
                _ => item.cost.map(Money::decimal),
            };
            if value.is_none() && !self.metric.is_money() {
                continue;
            }
            let seconds = Decimal::from((item.end - item.start).num_seconds().max(1));
            let value = value.map(|sum| {
                if self.metric.is_average() {
                    sum * Decimal::from(3_600) / seconds
                } else {
                    sum
                }
            });
            let group = Vec::from_iter(
                self.group_by
                    .iter()
                    .map(|name| item.group.get(name).cloned().flatten()),
            );
            let currency = item.currency.clone().filter(|_| self.metric.is_money());
            let line = lines.entry((group, item.place(), currency)).or_default();
            let point = line.points.entry(item.start).or_default();
            *point = point
                .iter()
                .copied()
                .chain(value)
                .reduce(Decimal::saturating_add);
            if self.metric.is_money() {
                line.unpriced_hours += item.unpriced_hours;
                line.unpriced_extra_hours += item.unpriced_extra_hours;
                line.guessed_cost += item.guessed_cost.unwrap_or_default().decimal();
            }
        }
        lines
            .into_iter()
            .map(|((group, place, currency), line)| Series {
                group,
                place,
                currency,
                ..line
            })
            .collect()
    }

    /// Likewise.
    pub fn of_history(&self, occurrences: Vec<Occurrences>) -> Vec<Series> {
        let mut lines = BTreeMap::<_, BTreeMap<_, (i64, Vec<i64>)>>::new();
        for some in occurrences
            .into_iter()
            .filter(|some| accept_all(&self.matchers, &some.facts))
        {
            let group = Vec::from_iter(
                self.group_by
                    .iter()
                    .map(|name| some.facts[name].as_str().map(str::to_owned)),
            );
            let start = self.step.map_or(self.range.from, |step| {
                step.floor(some.at).max(self.range.from)
            });
            let (count, seconds) = lines
                .entry((group, self.place_of(&some.facts)))
                .or_default()
                .entry(start)
                .or_default();
            *count += some.count;
            seconds.extend(some.seconds_to_ready);
        }
        let value = |(count, seconds)| match self.metric {
            Metric::TimeToReady => nearest_rank(seconds, self.percentile).map(Decimal::from),
            _ => Some(Decimal::from(count)),
        };
        let line = |((group, place), points): (_, BTreeMap<_, _>)| Series {
            group,
            place,
            points: points
                .into_iter()
                .map(|(start, sums)| (start, value(sums)))
                .collect(),
            ..Series::default()
        };
        lines.into_iter().map(line).collect()
    }

    fn is_grouped_by(&self, dimension: &str) -> bool {
        self.group_by.iter().any(|own| own == dimension)
    }

    fn place_of(&self, facts: &Value) -> Place {
        let id = |field: &str| Uuid::try_parse(facts[field].as_str()?).ok();
        let has_pool = self.is_grouped_by("pool") && facts["pool"].is_string();
        Place {
            cluster_id: id("cluster_id")
                .filter(|_| has_pool || self.is_grouped_by("cluster"))
                .map(Into::into),
            pool_id: id("pool_id").filter(|_| has_pool).map(Into::into),
        }
    }

    /// Gives each line its titles, and a point for each bucket.
    /// Only a count is zero where nothing was recorded, and only if the bucket was watched.
    pub fn fill(&self, mut lines: Vec<Series>, scope: QueryContext) -> Lines {
        if lines.is_empty() && self.group_by.is_empty() {
            lines.push(Series::default());
        }
        let is_count = !self.metric.is_of_ledger() && self.metric != Metric::TimeToReady;
        let buckets = self.buckets();
        let mut blind = BTreeMap::new();
        for line in &mut lines {
            let cluster = line.place.cluster_id;
            let mut points = BTreeMap::new();
            for bucket in &buckets {
                let mut is_blind = || {
                    *blind
                        .entry((cluster, bucket.from))
                        .or_insert_with(|| scope.sight.is_blind(cluster, *bucket))
                };
                let value = match line.points.get(&bucket.from) {
                    Some(recorded) => *recorded,
                    None if is_count && !is_blind() => Some(Decimal::ZERO),
                    None => None,
                };
                points.insert(bucket.from, value.map(|value| value.round_dp(10)));
            }
            line.points = points;
        }
        self.entitle(&mut lines, &scope.directory);
        Lines {
            series: lines,
            scope,
            range: self.range,
        }
    }

    fn entitle(&self, lines: &mut [Series], directory: &Directory) {
        let mut places: BTreeMap<_, BTreeSet<Place>> = BTreeMap::new();
        for line in lines.iter() {
            places
                .entry(line.group.clone())
                .or_default()
                .insert(line.place);
        }
        for line in lines {
            line.titles = line.group.clone();
            let is_ambiguous = places[&line.group].len() > 1;
            let Some(cluster) = line.place.cluster_id.filter(|_| is_ambiguous) else {
                continue;
            };
            let cluster = directory.cluster_title(cluster);
            for (dimension, title) in self.group_by.iter().zip(&mut line.titles) {
                let Some(title) = title else { continue };
                if dimension == "cluster" {
                    title.clone_from(&cluster);
                } else if dimension == "pool" {
                    let pool = line
                        .place
                        .pool_id
                        .map_or_else(|| title.clone(), |id| directory.pool_title(id));
                    *title = if self.is_grouped_by("cluster") {
                        pool
                    } else {
                        format!("{pool} in {cluster}")
                    };
                }
            }
        }
    }
}

fn nearest_rank(mut values: Vec<i64>, percentile: u8) -> Option<i64> {
    values.sort_unstable();
    values
        .get(
            (values.len() * usize::from(percentile))
                .div_ceil(100)
                .checked_sub(1)?,
        )
        .copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::base::time::at;

    #[test]
    fn the_step_keeps_to_the_interval_and_the_number_of_points() {
        let step = |days, minutes, most| {
            step_for(
                Range {
                    from: at("00:00"),
                    to: at("00:00") + TimeDelta::days(days),
                },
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
        assert_eq!(
            [1, 50, 95].map(|rank| nearest_rank(vec![40, 10, 30, 20], rank)),
            [Some(10), Some(20), Some(40)]
        );
        assert_eq!(nearest_rank(Vec::new(), 50), None);
    }
}
