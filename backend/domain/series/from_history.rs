//! Sums launches, removals or failures into the lines of a chart.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde_json::Value;
use uuid::Uuid;

use crate::domain::base::directory::Place;
use crate::domain::base::ids::{ClusterId, PoolId};
use crate::domain::base::time::Time;
use crate::domain::series::matcher::accept_all;
use crate::domain::series::metric::Metric;
use crate::domain::series::query::{Occurrences, Series, SeriesQuery};

/// What tells one line from another. Lines are sorted by it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LineKey {
    group: Vec<Option<String>>,
    place: Place,
}

/// The occurrences of one line in one bucket.
#[derive(Default)]
struct Tally {
    count: i64,
    seconds_to_ready: Vec<i64>,
}

impl SeriesQuery {
    /// The lines of a metric that is read from the history. They have points only where something
    /// occurred, and [`Self::fill`] adds the others.
    pub fn of_history(&self, history: Vec<Occurrences>) -> Vec<Series> {
        let mut tallies: BTreeMap<LineKey, BTreeMap<Time, Tally>> = BTreeMap::new();
        for occurrences in history {
            if !accept_all(&self.matchers, &occurrences.facts) {
                continue;
            }
            let line = tallies
                .entry(self.line_of_facts(&occurrences.facts))
                .or_default();
            let tally = line.entry(self.bucket_start(occurrences.at)).or_default();
            tally.count += occurrences.count;
            tally.seconds_to_ready.extend(occurrences.seconds_to_ready);
        }

        let mut lines = Vec::new();
        for (key, buckets) in tallies {
            let points = buckets
                .into_iter()
                .map(|(start, tally)| (start, self.value_of_tally(tally)))
                .collect();
            lines.push(Series {
                group: key.group,
                place: key.place,
                points,
                ..Series::default()
            });
        }
        lines
    }

    fn bucket_start(&self, time: Time) -> Time {
        match self.step {
            Some(step) => step.floor(time).max(self.range.from),
            None => self.range.from,
        }
    }

    fn value_of_tally(&self, tally: Tally) -> Option<Decimal> {
        let value = match self.metric {
            Metric::TimeToReady => nearest_rank(tally.seconds_to_ready, self.percentile)?,
            _ => tally.count,
        };
        Some(Decimal::from(value))
    }

    fn line_of_facts(&self, facts: &Value) -> LineKey {
        let group = self
            .group_by
            .iter()
            .map(|dimension| facts[dimension].as_str().map(str::to_owned))
            .collect();

        // Pools of one name in two clusters are two lines, so a pool brings its cluster with it.
        let has_pool = self.is_grouped_by("pool") && facts["pool"].is_string();
        let mut place = Place::default();
        if has_pool || self.is_grouped_by("cluster") {
            place.cluster_id = uuid_in(&facts["cluster_id"]).map(ClusterId);
        }
        if has_pool {
            place.pool_id = uuid_in(&facts["pool_id"]).map(PoolId);
        }
        LineKey { group, place }
    }
}

fn uuid_in(fact: &Value) -> Option<Uuid> {
    Uuid::try_parse(fact.as_str()?).ok()
}

/// A percentile by the nearest-rank method, which always gives one of the values.
fn nearest_rank(mut values: Vec<i64>, percentile: u8) -> Option<i64> {
    values.sort_unstable();
    let rank = (values.len() * usize::from(percentile)).div_ceil(100);
    let index = rank.checked_sub(1)?;
    values.get(index).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_values_that_occurred() {
        let seconds = || vec![40, 10, 30, 20];
        assert_eq!(nearest_rank(seconds(), 1), Some(10));
        assert_eq!(nearest_rank(seconds(), 50), Some(20));
        assert_eq!(nearest_rank(seconds(), 95), Some(40));
        assert_eq!(nearest_rank(Vec::new(), 50), None);
    }
}
