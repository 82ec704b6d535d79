//! The planner's own error, as users get it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::ids::PreviewId;
use crate::domain::base::money::Money;
use crate::domain::base::vocabulary::vocabulary;

vocabulary! {
    /// Where the comparison of an applied preview ends.
    ComparisonState {
        InProgress = "in-progress", "The rollout is still going";
        Complete = "complete", "The rollout is complete";
        Superseded = "superseded", "Another change came before the rollout was complete";
        Abandoned = "abandoned", "The rollout was not complete after 30 days";
    }
}

/// An applied preview, against the launches and the cost that followed it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Accuracy {
    pub preview_id: PreviewId,
    pub applied_at: DateTime<Utc>,
    pub state: ComparisonState,
    /// The end of the time that is compared.
    pub until: DateTime<Utc>,
    /// How many of the nodes that were to go were still there then.
    pub remaining_nodes: i64,
    pub predicted_launches: i64,
    /// How many nodes were launched in its pools in that time, and were still there at its end.
    pub actual_launches: i64,
    /// How many of those had a predicted pool, instance type and capacity type.
    pub matched_launches: i64,
    pub launches: Vec<LaunchComparison>,
    /// Null if a price was missing.
    pub predicted_change_per_month: Option<Money>,
    /// What the launched nodes cost, less what the nodes that went did. Null if a price is missing.
    pub actual_change_per_month: Option<Money>,
    pub currency: Option<String>,
    /// Whether the cluster's nodes were not watched for a part of that time.
    pub had_gap: bool,
    /// Whether other nodes were launched for new pods, or removed for lack of pods, in that time.
    pub demand_changed: bool,
    /// What makes the comparison less than fair, as whole sentences.
    pub caveats: Vec<String>,
}

/// The launches of one pool, instance type and capacity type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LaunchComparison {
    pub pool: String,
    pub instance_type: Option<String>,
    pub capacity_type: Option<CapacityType>,
    pub predicted: i64,
    pub actual: i64,
}

impl LaunchComparison {
    pub fn matched(&self) -> i64 {
        self.predicted.min(self.actual)
    }
}

/// How well the planner has foreseen the launches in one pool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct PoolRecord {
    pub pool: String,
    /// The launches that followed the latest applied previews.
    pub actual_launches: i64,
    pub matched_launches: i64,
}

/// The planner's record for a template.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct TrackRecord {
    /// The sums over `applies`, for each pool that has had a launch.
    pub pools: Vec<PoolRecord>,
    /// The latest applied previews, newest first.
    pub applies: Vec<Accuracy>,
}

impl PoolRecord {
    /// Writes `46 of the last 50 launches`.
    pub fn in_words(&self) -> String {
        match self.actual_launches {
            1 => format!("{} of 1 launch", self.matched_launches),
            all => format!("{} of the last {all} launches", self.matched_launches),
        }
    }
}
