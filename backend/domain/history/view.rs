//! Defines history as pages and the API ask for it and show it: the feed of events, the failures to
//! get capacity, the activity over time, and the statistics of launches.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::{ClusterId, EventId, NodeId, PoolId};
use crate::domain::base::time;
use crate::domain::base::vocabulary::vocabulary;
use crate::domain::history::cause::{EndKind, StartKind};
use crate::domain::history::event::Event;
use crate::domain::history::failure::FailureKind;

/// Selects events or failures.
#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FeedFilter {
    /// A cluster's name or id. Repeat it for several.
    #[serde(default, deserialize_with = "AnyOf::whole")]
    #[param(value_type = Option<String>)]
    pub cluster: AnyOf,
    /// A pool's id, or a name, which matches in every cluster. Repeat it, or use commas, for
    /// several; `(none)` matches what has none.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub pool: AnyOf,
    /// A node's id.
    pub node: Option<NodeId>,
    /// The start of a range of time.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>, example = "now-7d")]
    pub from: Option<DateTime<Utc>>,
    /// The end of a range of time.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub to: Option<DateTime<Utc>>,
    /// Part of a message, a reason or a name.
    pub q: Option<String>,
}

/// An entry of the history feed.
#[derive(Debug, Serialize, ToSchema)]
pub struct FeedEvent {
    pub id: EventId,
    pub cluster: String,
    pub cluster_id: ClusterId,
    /// The node that it tells of.
    pub node_id: Option<NodeId>,
    pub node: Option<String>,
    /// The time that its source gave, if that could not be true and was replaced.
    pub stated_at: Option<DateTime<Utc>>,
    #[serde(flatten)]
    pub event: Event,
}

/// Capacity that was asked for and did not come. What the evidence does not single out is null.
#[derive(Debug, Serialize, ToSchema)]
pub struct ListedFailure {
    pub id: uuid::Uuid,
    pub at: DateTime<Utc>,
    pub cluster: String,
    pub cluster_id: ClusterId,
    pub kind: FailureKind,
    /// A pool, or the cloud's name for an autoscaler's group.
    pub pool: Option<String>,
    pub instance_type: Option<String>,
    pub zone: Option<String>,
    pub capacity_type: Option<CapacityType>,
    pub message: String,
    /// The record of the launch, if there was one.
    pub node_id: Option<NodeId>,
    /// Whether the autoscaler is still backing off.
    pub ongoing: bool,
}

/// How often one instance type, zone and capacity type failed in one way.
#[derive(Debug, Serialize, ToSchema)]
pub struct FailureCount {
    pub kind: FailureKind,
    pub instance_type: Option<String>,
    pub zone: Option<String>,
    pub capacity_type: Option<CapacityType>,
    pub failures: i64,
    pub last_at: DateTime<Utc>,
}

impl FailureCount {
    /// The search text that finds these failures. `*` stands for what is not known.
    pub fn words(&self) -> String {
        let instance_type = self.instance_type.as_deref().unwrap_or("*");
        let zone = self.zone.as_deref().unwrap_or("*");
        let capacity_type = self.capacity_type.map_or("*", CapacityType::as_str);
        format!("{} {instance_type} {zone} {capacity_type}", self.kind)
    }
}

vocabulary! {
    /// The length of a bucket. Days are UTC.
    Step {
        Hour = "hour", "hour";
        Day = "day", "day";
    }
}

impl Step {
    pub fn length(self) -> TimeDelta {
        match self {
            Self::Hour => TimeDelta::hours(1),
            Self::Day => TimeDelta::days(1),
        }
    }

    /// The step that gives a chart of this range a readable number of bars.
    pub fn suiting(range: time::Range) -> Self {
        if range.to - range.from <= TimeDelta::days(3) {
            Self::Hour
        } else {
            Self::Day
        }
    }
}

/// How many nodes came, or went, for one cause in one bucket.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Activity {
    pub start: DateTime<Utc>,
    /// Set for launches.
    pub start_cause: Option<StartKind>,
    /// Set for removals.
    pub end_cause: Option<EndKind>,
    pub nodes: i64,
    /// The hours of the bucket that were not watched, summed over clusters. Nodes that came and
    /// went in them are missing.
    pub unwatched_hours: f64,
}

vocabulary! {
    /// What launches are compared by.
    Dimension {
        Pool = "pool", "Pool";
        InstanceType = "instance_type", "Type";
        Zone = "zone", "Zone";
        Image = "image", "Image";
        CapacityType = "capacity_type", "Capacity";
        Cluster = "cluster", "Cluster";
    }
}

/// The median and the 95th percentile of some durations, in seconds, by the nearest rank. They are
/// null without a sample.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Percentiles {
    pub p50: Option<i64>,
    pub p95: Option<i64>,
}

/// How one group's launches and lives went. Launches count where they began, lives where they
/// ended.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct LaunchStats {
    /// The value of `group_by`. Null for nodes that have none, or without `group_by`.
    pub group: Option<String>,
    /// The group's cluster, when grouping by pool or cluster. Pools of one name in two clusters are
    /// two groups.
    pub cluster: Option<String>,
    pub cluster_id: Option<ClusterId>,
    /// Set when grouping by pool.
    pub pool_id: Option<PoolId>,
    pub launches: i64,
    /// Launches that ended as `no-capacity`, `launch-failed` or `never-registered`.
    pub failed_launches: i64,
    /// `failed_launches` as a fraction of `launches`.
    pub failure_rate: Option<f64>,
    /// The time to readiness from the request, or from registration where no request is seen.
    pub time_to_ready: Percentiles,
    pub requested_to_launched: Percentiles,
    pub launched_to_registered: Percentiles,
    pub registered_to_ready: Percentiles,
    /// Spot and preemptible nodes that had joined, and ended.
    pub spot_ended: i64,
    pub spot_interrupted: i64,
    /// Those that ended for an unknown cause, and so may have been interrupted too.
    pub spot_ended_unexplained: i64,
    /// `spot_interrupted` as a fraction of `spot_ended`. It is a lower bound if some ends are
    /// unexplained. It is then null if none is known to be an interruption.
    pub interruption_rate: Option<f64>,
    /// The lifetimes of the nodes that had joined, and were seen to end.
    pub lifetime: Percentiles,
    /// The lifetimes of the interrupted nodes among those.
    pub interrupted_lifetime: Percentiles,
    /// The hours of the range that were not watched in the group's cluster, or else summed over
    /// clusters.
    pub unwatched_hours: f64,
}

/// A pod that a node was launched for. What is null was not seen of the pod itself.
#[derive(Debug, Serialize, ToSchema)]
pub struct WaitingPod {
    pub namespace: Option<String>,
    pub name: String,
    pub owner_kind: Option<String>,
    pub owner_name: Option<String>,
    pub cpu_millis: Option<i64>,
    pub memory_bytes: Option<i64>,
    /// The seconds from the pod's creation until it was given a node.
    pub seconds_waited: Option<i64>,
}
