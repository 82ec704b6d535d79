//! An [`Object`] holds all that was seen of one Node, claim or cloud instance.
//!
//! This file has the data and the questions that it answers. [`super::absorb`] keeps it up to date.
//! The types are stored as JSON, so a new field needs a default.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::ids::ObjectId;
use crate::domain::base::period::Period;
use crate::domain::base::time::{self, Time};
use crate::domain::costs::profile::EarlierProfile;
use crate::domain::kubernetes::bounds::Bounds;
use crate::domain::kubernetes::label_history::LabelHistory;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::snapshot::{Condition, REMOVAL_TAINT, Snapshot};
use crate::domain::prices::shape::Shape;

/// All that was seen of one Node, claim or cloud instance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub id: ObjectId,
    pub resource: Resource,
    /// The claim that owns this Node, or the Node that this instance was matched to.
    pub owner: Option<ObjectId>,
    /// The state in which the object was last seen.
    pub latest: Snapshot,
    /// The `resourceVersion` of `latest`.
    pub(super) version: u64,
    pub first_seen_at: Time,
    /// Whether the object was already there when it was first seen.
    pub found_by_list: bool,
    /// When the object was last seen to change.
    pub changed_at: Time,
    /// When each present taint was seen to appear, by its key. The time is `None` for a taint that
    /// a list found.
    pub taints_since: BTreeMap<String, Option<Time>>,
    /// The last launch error and the last disruption that Karpenter withdrew, by the name of the
    /// condition.
    pub withdrawn: BTreeMap<String, Withdrawn>,
    /// When the object first became ready. The condition's own time moves with every later flap.
    pub ready_at: Option<Time>,
    /// What the machine was billed as before, oldest first, each with the time at which that ended.
    pub earlier_shapes: Vec<(Shape, Time)>,
    /// The pools, places and sizes that it had before, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_profiles: Vec<EarlierProfile>,
    /// What its labels were before each change.
    #[serde(default, skip_serializing_if = "LabelHistory::is_empty")]
    pub label_history: LabelHistory,
    /// The labels that were taken off. A team may later declare one of them a capacity label.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub former_labels: BTreeMap<String, String>,
    /// Set once the object no longer exists.
    pub gone: Option<Gone>,
    /// The times that the object stated, and that could not be true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<TimeCorrection>,
    /// Set while a Node is not ready and has the shutdown taint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped_since: Option<Time>,
    /// The earlier periods in which `stopped_since` was set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub past_stops: Vec<Period>,
    /// Set while the cluster has the object again, although it was deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_over: Option<LeftOver>,
    /// The periods from a deletion to a return after which the object proved to be alive.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absences: Vec<Period>,
}

/// The end of an object, which lies somewhere from `last_seen_at` to `at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gone {
    /// When the deletion was seen, or the absence was noticed.
    pub at: Time,
    /// The last instant at which the object is known to have existed.
    pub last_seen_at: Time,
}

/// A condition that a claim had, and then no longer had.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Withdrawn {
    pub condition: Condition,
    /// When the claim was first seen without the condition.
    pub at: Time,
}

/// A time that a cluster reported, and that lay before the object's creation or after our sighting
/// of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TimeCorrection {
    /// `Node`, `NodeClaim` or `Machine`.
    pub kind: String,
    /// The type of a condition, `creationTimestamp` or `deletionTimestamp`.
    pub field: String,
    pub stated: DateTime<Utc>,
    /// The time that the record has in its place.
    pub taken: DateTime<Utc>,
}

/// The state of a deleted object that a restored etcd has brought back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOver {
    /// When the object was seen to come back, or was last seen to become ready or not ready.
    pub since: Time,
    /// The object as it is now. [`Object::latest`] keeps the state in which it was deleted.
    pub(super) snapshot: Box<Snapshot>,
}

impl Object {
    pub fn is_claim(&self) -> bool {
        matches!(self.resource, Resource::NodeClaims | Resource::Machines)
    }

    pub fn is_instance(&self) -> bool {
        self.resource == Resource::Instances
    }

    /// The object's kind, as Kubernetes spells it.
    pub fn kind(&self) -> &'static str {
        match self.resource {
            Resource::NodeClaims => "NodeClaim",
            Resource::Machines => "Machine",
            Resource::Instances => "Instance",
            _ => "Node",
        }
    }

    /// The provider id in lower case, for comparing. Azure varies the case of one id.
    pub fn provider_key(&self) -> Option<String> {
        self.latest.provider_id.as_ref().map(|id| id.to_lowercase())
    }

    /// The span in which the times of the latest snapshot can lie.
    pub(super) fn bounds(&self) -> Bounds {
        Bounds {
            created_at: self.latest.created_at,
            seen_at: self.changed_at,
        }
    }

    /// When the object got a taint that it has now, if that was stated or seen.
    pub fn tainted_at(&self, key: &str) -> Option<Time> {
        let taint = self.latest.taint(key)?;
        let seen_to_appear_at = *self.taints_since.get(key)?;

        // cluster-autoscaler writes the time into the value of its taint.
        let time_in_value = match &taint.value {
            Some(value) if key == REMOVAL_TAINT => parse_epoch_seconds(value),
            _ => None,
        };
        let stated = time_in_value.or(taint.time_added).and_then(time::plausible);

        match stated {
            Some(stated) if self.bounds().allow(stated) => Some(stated),
            _ => seen_to_appear_at,
        }
    }

    /// The time of a condition as the cluster gave it, before any correction.
    pub(super) fn stated_time(&self, condition: &str) -> Option<Time> {
        let since = self.latest.conditions.get(condition)?.since?;
        for correction in &self.corrections {
            if correction.field == condition && correction.taken == since {
                return Some(correction.stated);
            }
        }
        Some(since)
    }

    /// When an instance was last seen to run with no Node or claim.
    pub(super) fn last_ran_alone_at(&self) -> Option<Time> {
        self.latest.machine.as_ref()?.ran_alone_at
    }
}

fn parse_epoch_seconds(text: &str) -> Option<Time> {
    let seconds = text.parse().ok()?;
    Time::from_timestamp(seconds, 0)
}
