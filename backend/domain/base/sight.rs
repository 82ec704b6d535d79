//! Keeps the times in which clusters were not watched, so that each figure can say how much
//! unwatched time lies in its own range.

use std::collections::BTreeMap;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::{Range, Time, hours};

/// When each of some clusters was out of sight, which means that it was not watched.
///
/// Where a method takes an optional cluster, `None` asks for the sum over all of them.
#[derive(Debug, Default)]
pub struct Sight {
    clusters: BTreeMap<ClusterId, ClusterSight>,
}

impl Sight {
    /// Adds a cluster that should have been watched up to `until`. Its gaps may overlap, as those
    /// of two resources do.
    pub fn add(&mut self, cluster: ClusterId, until: Time, gaps: Vec<Range>) {
        let gaps = Range::merged(gaps);
        self.clusters.insert(cluster, ClusterSight { until, gaps });
    }

    pub fn retain(&mut self, is_wanted: impl Fn(ClusterId) -> bool) {
        self.clusters.retain(|cluster, _| is_wanted(*cluster));
    }

    pub fn clusters(&self) -> impl Iterator<Item = ClusterId> {
        self.clusters.keys().copied()
    }

    pub fn unwatched_seconds(&self, cluster: Option<ClusterId>, range: Range) -> i64 {
        self.sum(cluster, |sight| sight.unwatched_seconds(range))
    }

    pub fn unwatched_hours(&self, cluster: Option<ClusterId>, range: Range) -> f64 {
        hours(self.unwatched_seconds(cluster, range))
    }

    /// Whether none of the range was watched, although some of it should have been.
    pub fn is_blind(&self, cluster: Option<ClusterId>, range: Range) -> bool {
        let expected = self.sum(cluster, |sight| sight.expected_seconds(range));
        expected > 0 && self.unwatched_seconds(cluster, range) == expected
    }

    fn sum(&self, cluster: Option<ClusterId>, seconds: impl Fn(&ClusterSight) -> i64) -> i64 {
        match cluster {
            Some(cluster) => self.clusters.get(&cluster).map_or(0, seconds),
            None => self.clusters.values().map(seconds).sum(),
        }
    }
}

#[derive(Debug)]
struct ClusterSight {
    /// The present, or when the cluster was archived. Later times do not count as unwatched.
    until: Time,
    /// The unwatched times, oldest first and without overlaps. The time before first contact is
    /// among them.
    gaps: Vec<Range>,
}

impl ClusterSight {
    /// The part of a range in which the cluster should have been watched.
    fn expected_part(&self, range: Range) -> Range {
        Range {
            from: range.from,
            to: range.to.min(self.until),
        }
    }

    fn expected_seconds(&self, range: Range) -> i64 {
        self.expected_part(range).seconds().max(0)
    }

    fn unwatched_seconds(&self, range: Range) -> i64 {
        let expected = self.expected_part(range);
        let earlier_gaps = self.gaps.partition_point(|gap| gap.to <= expected.from);
        self.gaps[earlier_gaps..]
            .iter()
            .map_while(|gap| gap.within(expected))
            .map(Range::seconds)
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::domain::base::time::at;

    const LIVE: ClusterId = ClusterId(Uuid::from_u128(1));
    const ARCHIVED: ClusterId = ClusterId(Uuid::from_u128(2));

    fn range(from: &str, to: &str) -> Range {
        Range {
            from: at(from),
            to: at(to),
        }
    }

    fn sight() -> Sight {
        let mut sight = Sight::default();
        sight.add(
            LIVE,
            at("12:00"),
            vec![
                range("08:00", "09:00"),
                range("00:00", "02:00"),
                range("08:30", "09:30"),
            ],
        );
        sight.add(
            ARCHIVED,
            at("05:00"),
            vec![range("00:00", "01:00"), range("04:00", "12:00")],
        );
        sight
    }

    #[test]
    fn overlaps_count_once_and_time_after_archiving_does_not_count() {
        let day = range("00:00", "23:00");
        assert_eq!(sight().unwatched_hours(Some(LIVE), day), 3.5);
        assert_eq!(sight().unwatched_hours(Some(ARCHIVED), day), 2.0);
        assert_eq!(sight().unwatched_hours(None, range("01:30", "08:30")), 2.0);
    }

    #[test]
    fn a_range_is_blind_if_no_cluster_was_watched_in_it() {
        assert!(sight().is_blind(None, range("00:00", "01:00")));
        assert!(!sight().is_blind(None, range("00:00", "02:00")));
        assert!(sight().is_blind(None, range("08:00", "09:00")));
        assert!(
            !sight().is_blind(None, range("13:00", "14:00")),
            "that is still to come"
        );
    }
}
