//! One look at a Node, a claim or an instance. Stored as JSON, so a new field needs a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::ids::ObjectId;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::kubernetes::reference::Reference;

/// Heartbeat times are left out, so that a kubelet's report of no change is no change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub name: String,
    pub created_at: Time,
    /// Its `deletionTimestamp`.
    pub deleting_at: Option<Time>,
    pub provider_id: Option<String>,
    pub labels: BTreeMap<String, String>,
    /// Only those of provisioners.
    pub annotations: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    /// A Node's `spec.unschedulable`, which `kubectl cordon` sets.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unschedulable: bool,
    pub conditions: BTreeMap<String, Condition>,
    pub capacity: Option<Resources>,
    pub allocatable: Option<Resources>,
    /// A Node's capacity of `ephemeral-storage`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_bytes: Option<i64>,
    pub system: System,
    /// The UID of the claim that owns a Node.
    pub owner_uid: Option<String>,
    pub claim: Option<Claim>,
    pub machine: Option<Machine>,
}

/// What only a cloud's instance has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    /// The list that has it.
    pub scope: String,
    /// Its Node, if that has no provider id to find it by.
    pub node: Option<ObjectId>,
    /// When it was last seen to run with no Node or claim.
    pub ran_alone_at: Option<Time>,
    /// The billed disks that are deleted with it, among them any local SSDs that come with its type. `None` if they
    /// are not known.
    pub disks: Option<Vec<Disk>>,
    /// Its physical cards, among them any that come with its type. `None` if the cloud's list does not say.
    pub gpus: Option<i32>,
    /// In the cloud's word, such as `nvidia-tesla-t4`.
    pub gpu_model: Option<String>,
}

impl Machine {
    /// The condition of one that no longer runs.
    pub const STOPPED: &str = "Stopped";
}

/// What only a NodeClaim or Machine has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub node_name: Option<String>,
    pub image_id: Option<String>,
    pub expire_after: Option<String>,
    pub termination_grace_period: Option<String>,
    pub class: Option<Reference>,
    /// The labels for which its requirements allow one value only.
    pub required: BTreeMap<String, String>,
    /// How many pods it was sized for, with the daemons.
    pub requested_pods: Option<usize>,
}

/// A Kubernetes taint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Taint {
    pub key: String,
    pub value: Option<String>,
    pub effect: String,
    /// Kubernetes notes it for some taints only.
    #[serde(default, alias = "timeAdded")]
    pub time_added: Option<chrono::DateTime<chrono::Utc>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Condition {
    /// `None` is Kubernetes's `Unknown`.
    pub holds: Option<bool>,
    pub reason: Option<String>,
    pub message: Option<String>,
    pub since: Option<Time>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    pub cpu_millis: Option<i64>,
    pub memory_bytes: Option<i64>,
    /// Devices that can be asked for: whole cards, shares of one, or MIG partitions.
    pub gpus: Option<i32>,
    /// Set where MIG partitions have names of their own: the same devices, each weighed in sevenths of a card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_slices: Option<i32>,
}

/// From a Node's `status.nodeInfo`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct System {
    pub os: Option<String>,
    pub arch: Option<String>,
    pub os_image: Option<String>,
    pub kubelet_version: Option<String>,
}

impl Snapshot {
    /// This look, with what it lacks taken from another look at the same machine.
    pub fn filled_from(&self, other: &Self) -> Self {
        let both = |own: &BTreeMap<String, String>, other: &BTreeMap<String, String>| {
            other.clone().into_iter().chain(own.clone()).collect()
        };
        Self {
            provider_id: self
                .provider_id
                .as_ref()
                .or(other.provider_id.as_ref())
                .cloned(),
            labels: both(&self.labels, &other.labels),
            annotations: both(&self.annotations, &other.annotations),
            capacity: self.capacity.or(other.capacity),
            allocatable: self.allocatable.or(other.allocatable),
            claim: self.claim.as_ref().or(other.claim.as_ref()).cloned(),
            ..self.clone()
        }
    }

    /// A label's value, unless it is empty.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels
            .get(key)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    /// The value of the first of these labels that has one.
    pub fn first_label(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.label(key))
    }

    pub fn has_label(&self, key: &str) -> bool {
        self.labels.contains_key(key)
    }

    pub fn has_label_prefix(&self, prefix: &str) -> bool {
        self.labels.keys().any(|key| key.starts_with(prefix))
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations
            .get(key)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub fn taint(&self, key: &str) -> Option<&Taint> {
        self.taints.iter().find(|taint| taint.key == key)
    }

    pub fn kubelet_has(&self, marker: &str) -> bool {
        self.system
            .kubelet_version
            .as_ref()
            .is_some_and(|version| version.contains(marker))
    }

    /// A claim's `Launched` condition, if it gives a reason for not being true.
    pub fn launch_error(&self) -> Option<&Condition> {
        let launched = self
            .conditions
            .get("Launched")
            .filter(|launched| launched.holds != Some(true))?;
        (launched.reason.as_deref()? != "AwaitingReconciliation").then_some(launched)
    }

    /// The condition of this type, if it is true.
    pub fn holding(&self, condition: &str) -> Option<&Condition> {
        self.conditions
            .get(condition)
            .filter(|condition| condition.holds == Some(true))
    }
}

pub const REMOVAL_TAINT: &str = "ToBeDeletedByClusterAutoscaler";
