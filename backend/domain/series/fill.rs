//! Completes the lines of a chart: each gets a point in every bucket, and titles for the legend.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;

use crate::domain::base::directory::{Directory, Place};
use crate::domain::base::ids::ClusterId;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::sight::Sight;
use crate::domain::base::time::{Range, Time};
use crate::domain::series::query::{Lines, Series, SeriesQuery};

/// The points of one line, by the start of their bucket.
type Points = BTreeMap<Time, Option<Decimal>>;

impl SeriesQuery {
    /// Gives each line a point for each bucket, and its titles.
    pub fn fill(&self, mut lines: Vec<Series>, scope: QueryContext) -> Lines {
        // A query without groups has its one line even if nothing was recorded.
        if lines.is_empty() && self.group_by.is_empty() {
            lines.push(Series::default());
        }
        self.fill_points(&mut lines, &scope.sight);
        self.fill_titles(&mut lines, &scope.directory);

        Lines {
            series: lines,
            scope,
            range: self.range,
        }
    }

    fn fill_points(&self, lines: &mut [Series], sight: &Sight) {
        let buckets = self.buckets();
        // The lines of one cluster have the same empty points, so those are worked out once.
        let mut empty_points: BTreeMap<Option<ClusterId>, Points> = BTreeMap::new();

        for line in lines {
            let cluster = line.place.cluster_id;
            let mut points = empty_points
                .entry(cluster)
                .or_insert_with(|| self.empty_points(&buckets, cluster, sight))
                .clone();
            for (start, point) in &mut points {
                if let Some(recorded) = line.points.get(start) {
                    *point = recorded.map(|value| value.round_dp(10));
                }
            }
            line.points = points;
        }
    }

    /// The points of a line for which nothing was recorded. Only a count is zero then, and only in
    /// the buckets that were watched.
    fn empty_points(&self, buckets: &[Range], cluster: Option<ClusterId>, sight: &Sight) -> Points {
        let mut points = Points::new();
        for bucket in buckets {
            let is_zero = self.metric.is_count() && !sight.is_blind(cluster, *bucket);
            points.insert(bucket.from, is_zero.then_some(Decimal::ZERO));
        }
        points
    }

    /// A line's titles are its group, unless a line of another cluster or pool has the same group.
    fn fill_titles(&self, lines: &mut [Series], directory: &Directory) {
        let mut places_of_group: BTreeMap<Vec<Option<String>>, BTreeSet<Place>> = BTreeMap::new();
        for line in lines.iter() {
            let places = places_of_group.entry(line.group.clone()).or_default();
            places.insert(line.place);
        }

        for line in lines {
            line.titles = line.group.clone();
            if places_of_group[&line.group].len() > 1 {
                self.tell_apart(line, directory);
            }
        }
    }

    /// Replaces the names of a line's cluster and pool with titles that no namesake has.
    fn tell_apart(&self, line: &mut Series, directory: &Directory) {
        let Some(cluster_id) = line.place.cluster_id else {
            return;
        };
        let cluster_title = directory.cluster_title(cluster_id);

        for (dimension, title) in self.group_by.iter().zip(&mut line.titles) {
            let Some(title) = title else {
                continue;
            };
            if dimension == "cluster" {
                title.clone_from(&cluster_title);
            } else if dimension == "pool" {
                if let Some(pool_id) = line.place.pool_id {
                    *title = directory.pool_title(pool_id);
                }
                if !self.is_grouped_by("cluster") {
                    *title = format!("{title} in {cluster_title}");
                }
            }
        }
    }
}
