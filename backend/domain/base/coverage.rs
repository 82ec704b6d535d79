//! How much of a range of time was watched, so that an empty answer is not read as "nothing happened".

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::{Range, Time};

/// When a cluster's nodes were first listed.
pub struct FirstWatch {
    pub cluster: String,
    pub cluster_id: ClusterId,
    /// `None` if they never have been.
    pub at: Option<Time>,
}

pub struct Coverage {
    /// Oldest first.
    pub gaps: Vec<Gap>,
    /// The clusters that were not yet watched when the range began.
    pub late_starts: Vec<FirstWatch>,
    /// Whether no cluster was watched at any time in the range.
    pub is_blind: bool,
}

impl Coverage {
    /// `clusters` has an entry for each cluster that the question is about.
    pub fn new(range: Range, gaps: Vec<Gap>, mut clusters: Vec<FirstWatch>) -> Self {
        let was_never_watched = |cluster: &FirstWatch| {
            let spans_range =
                |gap: &Gap| gap.from <= range.from && gap.to.is_none_or(|to| to >= range.to);
            cluster.at.is_none_or(|at| at >= range.to)
                || gaps
                    .iter()
                    .any(|gap| gap.cluster_id == cluster.cluster_id && spans_range(gap))
        };
        let is_blind = !clusters.is_empty() && clusters.iter().all(was_never_watched);
        clusters.retain(|cluster| cluster.at.is_none_or(|at| at > range.from));
        Self {
            gaps,
            late_starts: clusters,
            is_blind,
        }
    }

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
        Coverage::new(
            Range {
                from: at("10:00"),
                to: at("11:00"),
            },
            gaps,
            clusters,
        )
    }

    #[test]
    fn a_range_is_blind_only_if_no_cluster_was_watched_in_it() {
        let outage = || vec![gap(1, "09:00", Some("12:00"))];
        assert!(from_ten_to_eleven(outage(), vec![watched(1, "01:00")]).is_blind);
        assert!(
            from_ten_to_eleven(outage(), vec![watched(1, "01:00"), watched(2, "11:30")]).is_blind
        );
        assert!(
            !from_ten_to_eleven(outage(), vec![watched(1, "01:00"), watched(2, "01:00")]).is_blind
        );
        assert!(
            from_ten_to_eleven(vec![gap(1, "09:00", None)], vec![watched(1, "01:00")]).is_blind
        );
        assert!(
            !from_ten_to_eleven(vec![gap(1, "10:30", None)], vec![watched(1, "01:00")]).is_blind
        );
    }

    #[test]
    fn a_range_that_begins_before_the_first_watch_is_not_whole() {
        assert!(from_ten_to_eleven(Vec::new(), vec![watched(1, "10:00")]).is_whole());
        assert!(!from_ten_to_eleven(Vec::new(), vec![watched(1, "10:30")]).is_whole());
    }
}
