//! A [`Snapshot`] is what a Node, a claim or a cloud's instance said at one moment.
//!
//! A *claim* is Karpenter's request for a machine: a NodeClaim, or in old releases a Machine. The
//! types here are stored as JSON, so a new field needs a default.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::ids::ObjectId;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::disk::Disk;
use crate::domain::kubernetes::reference::Reference;
use crate::domain::kubernetes::resource_list::ResourceList;

/// The taint that cluster-autoscaler puts on a Node that it is about to remove.
pub const REMOVAL_TAINT: &str = "ToBeDeletedByClusterAutoscaler";

/// The taint that Karpenter puts on a Node before it drains it.
pub const DRAINING_TAINT: &str = "karpenter.sh/disrupted";

/// One look at a Node, a claim or an instance. Heartbeat times are left out, so that a kubelet's
/// report of no change gives an equal snapshot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub name: String,
    pub created_at: Time,
    /// The object's `deletionTimestamp`.
    pub deleting_at: Option<Time>,
    pub provider_id: Option<String>,
    pub labels: BTreeMap<String, String>,
    /// Only the annotations of provisioners are kept.
    pub annotations: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    /// A Node's `spec.unschedulable`, which `kubectl cordon` sets.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unschedulable: bool,
    /// The conditions by their types, such as `Ready`.
    pub conditions: BTreeMap<String, Condition>,
    pub capacity: Option<Resources>,
    pub allocatable: Option<Resources>,
    /// Every resource of the capacity, by its name. Earlier releases did not store this.
    #[serde(skip_serializing_if = "ResourceList::is_empty")]
    pub capacity_list: ResourceList,
    /// The same for what is allocatable.
    #[serde(skip_serializing_if = "ResourceList::is_empty")]
    pub allocatable_list: ResourceList,
    /// A Node's capacity of `ephemeral-storage`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_bytes: Option<i64>,
    /// How many cards HAMi or Volcano has registered on a Node, whose capacity counts their slots.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registered_cards: Option<i32>,
    pub system: System,
    /// The UID of the claim that owns a Node.
    pub owner_uid: Option<String>,
    /// This is set if the object is a claim.
    pub claim: Option<Claim>,
    /// This is set if the object is a cloud's instance.
    pub machine: Option<Machine>,
}

/// The facts that only a cloud's instance has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    /// Names the list of the cloud's instances in which this one was found.
    pub scope: String,
    /// The instance's Node, if that has no provider id to find it by.
    pub node: Option<ObjectId>,
    /// When the instance was last seen to run with no Node or claim.
    pub ran_alone_at: Option<Time>,
    /// The billed disks that are deleted with the instance, including any local SSDs that come with
    /// its type. This is `None` if they are not known.
    pub disks: Option<Vec<Disk>>,
    /// The physical cards, including any that come with the instance's type. This is `None` if the
    /// cloud's list does not say.
    pub gpus: Option<i32>,
    /// The model as the cloud names it, such as `nvidia-tesla-t4`.
    pub gpu_model: Option<String>,
}

impl Machine {
    /// The type of the condition that an instance has while it does not run.
    pub const STOPPED: &str = "Stopped";
}

/// The facts that only a claim has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub node_name: Option<String>,
    pub image_id: Option<String>,
    pub expire_after: Option<String>,
    pub termination_grace_period: Option<String>,
    /// The node class that the claim refers to, such as an EC2NodeClass.
    pub class: Option<Reference>,
    /// The labels for which the claim's requirements allow only one value.
    pub required: BTreeMap<String, String>,
    /// How many pods the claim was sized for, including those of DaemonSets.
    pub requested_pods: Option<usize>,
    /// The taints that its Node gets and keeps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
    /// The taints that its Node has only until something on it has started.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub startup_taints: Vec<Taint>,
}

/// A Kubernetes taint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Taint {
    pub key: String,
    pub value: Option<String>,
    pub effect: String,
    /// When the taint was added. Kubernetes notes this only for some taints.
    #[serde(default, alias = "timeAdded")]
    pub time_added: Option<DateTime<Utc>>,
}

/// One of an object's `status.conditions`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Condition {
    /// The condition's status, where `None` is Kubernetes's `Unknown`.
    pub holds: Option<bool>,
    pub reason: Option<String>,
    pub message: Option<String>,
    /// When the status last changed.
    pub since: Option<Time>,
}

/// Amounts of CPU, memory and GPUs, as a Node offers them or a pod requests them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    pub cpu_millis: Option<i64>,
    pub memory_bytes: Option<i64>,
    /// Devices that can be asked for: whole cards, shares of one, or MIG partitions.
    pub gpus: Option<i32>,
    /// The same devices, weighed in sevenths of a card. This is set only where MIG partitions have
    /// resource names of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_slices: Option<i32>,
    /// Equal parts of the cards, which a pod can ask for in place of whole ones, as it can for the
    /// cores of AWS Neuron's chips.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_parts: Option<i32>,
    /// How much of its cards a pod takes, in hundredths of a card, if it says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_percent: Option<i32>,
}

/// The facts that are kept of a Node's `status.nodeInfo`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct System {
    pub os: Option<String>,
    pub arch: Option<String>,
    pub os_image: Option<String>,
    pub kubelet_version: Option<String>,
}

impl Snapshot {
    /// This snapshot, with what it lacks taken from another snapshot of the same machine.
    pub fn filled_from(&self, other: &Self) -> Self {
        let mut filled = self.clone();
        filled.provider_id = filled.provider_id.or_else(|| other.provider_id.clone());
        filled.capacity = filled.capacity.or(other.capacity);
        filled.allocatable = filled.allocatable.or(other.allocatable);
        filled.claim = filled.claim.or_else(|| other.claim.clone());
        add_missing(&mut filled.labels, &other.labels);
        add_missing(&mut filled.annotations, &other.annotations);
        filled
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

    /// An annotation's value, unless it is empty.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations
            .get(key)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub fn taint(&self, key: &str) -> Option<&Taint> {
        self.taints.iter().find(|taint| taint.key == key)
    }

    /// Whether the kubelet's version contains a vendor's marker, such as `-eks-`.
    pub fn kubelet_has(&self, marker: &str) -> bool {
        self.system
            .kubelet_version
            .as_ref()
            .is_some_and(|version| version.contains(marker))
    }

    /// A claim's `Launched` condition, if it gives a reason for not being true.
    pub fn launch_error(&self) -> Option<&Condition> {
        let launched = self.conditions.get("Launched")?;
        let reason = launched.reason.as_deref()?;
        // Karpenter gives this reason before it has tried to launch.
        if launched.holds == Some(true) || reason == "AwaitingReconciliation" {
            return None;
        }
        Some(launched)
    }

    /// The condition of this type, if it is true.
    pub fn holding(&self, condition: &str) -> Option<&Condition> {
        self.conditions
            .get(condition)
            .filter(|condition| condition.holds == Some(true))
    }
}

/// Copies the entries whose keys `map` does not have yet.
fn add_missing(map: &mut BTreeMap<String, String>, other: &BTreeMap<String, String>) {
    for (key, value) in other {
        if !map.contains_key(key) {
            map.insert(key.clone(), value.clone());
        }
    }
}
