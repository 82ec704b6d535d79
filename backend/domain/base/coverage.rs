//! Says how much of a range of time was watched, so that an empty answer is not read as "nothing
//! happened".

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::{Range, Time};

/// When a cluster's nodes were first listed.
pub struct FirstWatch {
    pub cluster: String,
    pub cluster_id: ClusterId,
    /// This is `None` if the nodes have never been listed.
    pub at: Option<Time>,
}

impl FirstWatch {
    /// Whether the cluster was watched at any time in the range.
    fn was_watched_in(&self, range: Range, gaps: &[Gap]) -> bool {
        let had_begun = self.at.is_some_and(|at| at < range.to);
        let is_lost_in_gap = gaps
            .iter()
            .any(|gap| gap.cluster_id == self.cluster_id && gap.spans(range));
        had_begun && !is_lost_in_gap
    }
}

/// The parts of a range in which the clusters of a query were not watched.
pub struct Coverage {
    /// The interruptions of the watches, oldest first.
    pub gaps: Vec<Gap>,
    /// The clusters that were not yet watched when the range began.
    pub late_starts: Vec<FirstWatch>,
    /// Whether no cluster was watched at any time in the range.
    pub is_blind: bool,
}

impl Coverage {
    /// `clusters` must have an entry for each cluster that the query is about.
    pub fn new(range: Range, gaps: Vec<Gap>, mut clusters: Vec<FirstWatch>) -> Self {
        let is_any_watched = clusters
            .iter()
            .any(|cluster| cluster.was_watched_in(range, &gaps));
        let is_blind = !clusters.is_empty() && !is_any_watched;

        clusters.retain(|cluster| cluster.at.is_none_or(|at| at > range.from));
        Self {
            gaps,
            late_starts: clusters,
            is_blind,
        }
    }

    /// Whether every cluster was watched for all of the range.
    pub fn is_whole(&self) -> bool {
        self.gaps.is_empty() && self.late_starts.is_empty()
    }
}

/// A time in which a cluster's nodes were not watched.
#[derive(Debug, Serialize, ToSchema)]
pub struct Gap {
    pub cluster: String,
    pub cluster_id: ClusterId,
    pub from: DateTime<Utc>,
    /// Null while it lasts.
    pub to: Option<DateTime<Utc>>,
}

impl Gap {
    fn spans(&self, range: Range) -> bool {
        self.from <= range.from && self.to.is_none_or(|to| to >= range.to)
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::domain::base::time::at;

    fn watched(number: u128, since: &str) -> FirstWatch {
        FirstWatch {
            cluster: number.to_string(),
            cluster_id: Uuid::from_u128(number).into(),
            at: Some(at(since)),
        }
    }

    fn gap(number: u128, from: &str, to: Option<&str>) -> Gap {
        let cluster_id = Uuid::from_u128(number).into();
        Gap {
            cluster: number.to_string(),
            cluster_id,
            from: at(from),
            to: to.map(at),
        }
    }

    fn from_ten_to_eleven(gaps: Vec<Gap>, clusters: Vec<FirstWatch>) -> Coverage {
        let range = Range {
            from: at("10:00"),
            to: at("11:00"),
        };
        Coverage::new(range, gaps, clusters)
    }

    #[test]
    fn a_range_is_blind_only_if_no_cluster_was_watched_in_it() {
        let is_blind = |gap, clusters| from_ten_to_eleven(vec![gap], clusters).is_blind;
        let first = || watched(1, "01:00");
        let outage = || gap(1, "09:00", Some("12:00"));

        assert!(is_blind(outage(), vec![first()]));
        assert!(is_blind(outage(), vec![first(), watched(2, "11:30")]));
        assert!(!is_blind(outage(), vec![first(), watched(2, "01:00")]));
        assert!(is_blind(gap(1, "09:00", None), vec![first()]));
        assert!(!is_blind(gap(1, "10:30", None), vec![first()]));
    }

    #[test]
    fn a_range_that_begins_before_the_first_watch_is_not_whole() {
        assert!(from_ten_to_eleven(Vec::new(), vec![watched(1, "10:00")]).is_whole());
        assert!(!from_ten_to_eleven(Vec::new(), vec![watched(1, "10:30")]).is_whole());
    }
}
