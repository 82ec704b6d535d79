//! All that was seen of one Kubernetes object. Stored as JSON, so a new field needs a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::period::Period;
use crate::domain::base::time::{self, Time};
use crate::domain::kubernetes::bounds::Bounds;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::kubernetes::sighting::SightingHeader;
use crate::domain::kubernetes::snapshot::{Condition, Machine, REMOVAL_TAINT, Snapshot};
use crate::domain::prices::shape::Shape;
use crate::domain::records::classify::classifier::classify;

/// A controller may set and remove labels with ever new keys.
const MOST_FORMER_LABELS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub id: ObjectId,
    pub resource: Resource,
    /// The claim that owns this Node, or the Node that this instance was matched to.
    pub owner: Option<ObjectId>,
    pub latest: Snapshot,
    version: u64,
    pub first_seen_at: Time,
    /// Whether it was already there when first seen.
    pub found_by_list: bool,
    pub changed_at: Time,
    /// When each of its present taints was seen to come. A list does not show that.
    pub taints_since: BTreeMap<String, Option<Time>>,
    /// Its last launch error and disruption that were withdrawn, by the name of the condition.
    pub withdrawn: BTreeMap<String, Withdrawn>,
    /// When it first became ready. The condition's own time moves with every later flap.
    pub ready_at: Option<Time>,
    /// What it was billed as before, oldest first, each with the time at which that ended.
    pub earlier_shapes: Vec<(Shape, Time)>,
    /// The labels that were taken off it. A team may later name one as saying how the machine is bought.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub former_labels: BTreeMap<String, String>,
    pub gone: Option<Gone>,
    /// The times that it stated, and that could not be true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<TimeCorrection>,
    /// Set while a Node is not ready and has the shutdown taint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped_since: Option<Time>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub past_stops: Vec<Period>,
    /// Set while the cluster has it again, although it has gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_over: Option<LeftOver>,
    /// From each end after which it came back and proved to be alive, to that return.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absences: Vec<Period>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gone {
    /// When its deletion was seen, or its absence noticed.
    pub at: Time,
    /// The last instant at which it is known to have existed.
    pub last_seen_at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Withdrawn {
    pub condition: Condition,
    pub at: Time,
}

impl Object {
    pub fn new(cluster: ClusterId, sighting: SightingHeader, snapshot: &Snapshot) -> Self {
        let mut object = Self {
            id: cluster.object(sighting.uid),
            owner: None,
            found_by_list: sighting.listed,
            taints_since: BTreeMap::new(),
            withdrawn: BTreeMap::new(),
            resource: sighting.resource,
            latest: Snapshot::default(),
            version: 0,
            first_seen_at: sighting.at,
            changed_at: sighting.at,
            ready_at: None,
            earlier_shapes: Vec::new(),
            former_labels: BTreeMap::new(),
            gone: None,
            corrections: Vec::new(),
            stopped_since: None,
            past_stops: Vec::new(),
            left_over: None,
            absences: Vec::new(),
        };
        object.absorb(cluster, sighting, snapshot);
        object
    }

    /// Takes in a sighting, and says whether that changed anything. A repeat or a replay does not.
    pub fn absorb(
        &mut self,
        cluster: ClusterId,
        sighting: SightingHeader,
        snapshot: &Snapshot,
    ) -> bool {
        // A lower version at a later time is no replay: etcd was restored from a backup.
        let replayed = sighting.version < self.version && sighting.at <= self.changed_at;
        let outdated = self.gone.is_some_and(|gone| sighting.at < gone.at);
        if replayed || outdated {
            return false;
        }
        let before = Shape::from(classify(&self.latest));
        // Taking a label off does not change the machine, and must not reprice its past.
        let has_lost_labels = before.knows_more_than(&classify(snapshot).into());
        let mut snapshot = if has_lost_labels {
            snapshot.filled_from(&self.latest)
        } else {
            snapshot.clone()
        };
        self.hold_times_of(&mut snapshot, sighting.at);
        if self.gone.is_some() && !self.is_instance() {
            return self.see_again(sighting, snapshot);
        }
        if self.latest == snapshot && self.gone.is_some() == sighting.deleted {
            return false;
        }
        if before.gave_way_to(&classify(&snapshot).into()) {
            self.earlier_shapes.push((before, sighting.at));
        }
        self.owner = snapshot
            .owner_uid
            .as_ref()
            .map(|uid| cluster.object(uid))
            .or(snapshot.machine.as_ref().and_then(|machine| machine.node))
            .or(self.owner);
        for (name, before, after) in [
            (
                "Launched",
                self.latest.launch_error(),
                snapshot.launch_error(),
            ),
            (
                "DisruptionReason",
                self.latest.holding("DisruptionReason"),
                snapshot.holding("DisruptionReason"),
            ),
        ] {
            if let (Some(condition), None) = (before, after) {
                self.withdrawn.insert(
                    name.to_owned(),
                    Withdrawn {
                        condition: condition.clone(),
                        at: sighting.at,
                    },
                );
            }
        }
        let seen_to_come = (!sighting.listed).then_some(sighting.at);
        let since = |key: &String| {
            (
                key.clone(),
                self.taints_since.get(key).copied().unwrap_or(seen_to_come),
            )
        };
        self.taints_since = snapshot
            .taints
            .iter()
            .map(|taint| since(&taint.key))
            .collect();
        let ready_since = snapshot
            .holding("Initialized")
            .or(snapshot.holding("Ready"))
            .map(|ready| ready.since.unwrap_or(sighting.at));
        self.ready_at = self.ready_at.or(ready_since);
        self.keep_former_labels(&snapshot);
        let is_first_sighting = self.latest == Snapshot::default();
        self.latest = snapshot;
        self.follow_power(sighting, (!is_first_sighting).then_some(self.changed_at));
        self.version = sighting.version;
        self.changed_at = sighting.at;
        let last_seen_at = sighting.unseen_since.unwrap_or(sighting.at);
        self.gone = sighting.deleted.then_some(Gone {
            at: sighting.at,
            last_seen_at,
        });
        true
    }

    fn keep_former_labels(&mut self, next: &Snapshot) {
        self.former_labels.retain(|key, _| !next.has_label(key));
        for (key, value) in &self.latest.labels {
            if !next.has_label(key) && self.former_labels.len() < MOST_FORMER_LABELS {
                self.former_labels.insert(key.clone(), value.clone());
            }
        }
    }

    pub fn is_claim(&self) -> bool {
        matches!(self.resource, Resource::NodeClaims | Resource::Machines)
    }

    pub fn is_instance(&self) -> bool {
        self.resource == Resource::Instances
    }

    pub fn kind(&self) -> &'static str {
        match self.resource {
            Resource::NodeClaims => "NodeClaim",
            Resource::Machines => "Machine",
            Resource::Instances => "Instance",
            _ => "Node",
        }
    }

    /// Its provider id as it is compared. Azure varies the case.
    pub fn provider_key(&self) -> Option<String> {
        self.latest.provider_id.as_ref().map(|id| id.to_lowercase())
    }

    /// When it got a taint that it has now. The autoscaler writes that time into the value.
    pub fn tainted_at(&self, key: &str) -> Option<Time> {
        let taint = self.latest.taint(key)?;
        let value = taint.value.as_ref().filter(|_| key == REMOVAL_TAINT);
        let stated = value
            .and_then(|seconds| Time::from_timestamp(seconds.parse().ok()?, 0))
            .or(taint.time_added);
        let bounds = Bounds {
            created_at: self.latest.created_at,
            seen_at: self.changed_at,
        };
        stated
            .and_then(time::plausible)
            .filter(|at| bounds.allow(*at))
            .or(*self.taints_since.get(key)?)
    }

    /// Notes that a list made `at` lacked the object, whose watch had been sound up to `watched_until`.
    pub fn miss(&mut self, watched_until: Option<Time>, at: Time) {
        let last_seen_at = watched_until
            .unwrap_or_default()
            .max(self.changed_at)
            .min(at);
        self.gone = Some(Gone { at, last_seen_at });
    }

    /// Notes that an instance no longer runs, at a time that the cloud did not give.
    pub fn stop(&mut self) {
        self.latest.conditions.insert(
            Machine::STOPPED.to_owned(),
            Condition {
                holds: Some(true),
                ..Condition::default()
            },
        );
    }
}

/// A time that a cluster reported, and that lay before the object's creation or after our sighting of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TimeCorrection {
    /// `Node`, `NodeClaim` or `Machine`.
    pub kind: String,
    /// The type of a condition, `creationTimestamp` or `deletionTimestamp`.
    pub field: String,
    pub stated: chrono::DateTime<chrono::Utc>,
    /// The time that the record has in its place.
    pub taken: chrono::DateTime<chrono::Utc>,
}

/// Stored as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOver {
    /// When it was seen to come back, or last seen to become ready or not ready.
    pub since: Time,
    /// As it is now. The object keeps the state in which it ended.
    pub(super) snapshot: Box<Snapshot>,
}
