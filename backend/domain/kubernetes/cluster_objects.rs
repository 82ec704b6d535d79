//! What is kept of the objects that bear on where pods run, besides Nodes and the pods themselves.
//!
//! These types are stored as JSON, so a new field needs a default.

use serde::{Deserialize, Serialize};

use crate::domain::kubernetes::constraints::Constraints;
use crate::domain::kubernetes::selector::{Labels, Selector};

/// All such objects of one cluster.
#[derive(Clone, Debug, Default)]
pub struct ClusterObjects {
    pub daemon_sets: Vec<DaemonSet>,
    pub pod_budgets: Vec<PodBudget>,
    pub namespaces: Vec<Namespace>,
    pub volume_claims: Vec<VolumeClaim>,
    pub volumes: Vec<Volume>,
    pub storage_classes: Vec<StorageClass>,
}

/// A DaemonSet, whose pod takes room on every node that it may run on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct DaemonSet {
    pub namespace: String,
    pub name: String,
    /// The labels of its pods.
    pub labels: Labels,
    pub constraints: Constraints,
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct PodBudget {
    pub namespace: String,
    pub name: String,
    /// `None` selects no pod.
    pub selector: Option<Selector>,
    /// How many of its pods may be evicted now. A manifest with no status does not say.
    pub disruptions_allowed: Option<i32>,
    /// A number, or a percentage such as `50%`.
    pub min_available: Option<String>,
    /// A number, or a percentage such as `50%`.
    pub max_unavailable: Option<String>,
    /// Whether its `unhealthyPodEvictionPolicy` is `AlwaysAllow`.
    pub lets_unready_pods_go: bool,
}

/// A Namespace, which a pod affinity can select by its labels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Namespace {
    pub name: String,
    pub labels: Labels,
}

/// A PersistentVolumeClaim.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct VolumeClaim {
    pub namespace: String,
    pub name: String,
    /// The PersistentVolume that it is bound to.
    pub volume: Option<String>,
    /// `None` stands for the cluster's default class, and an empty name for no class.
    pub storage_class: Option<String>,
}

/// A PersistentVolume.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Volume {
    pub name: String,
    /// The terms of its node affinity, of which a node must meet one.
    pub required_nodes: Vec<Selector>,
    /// Whether it is a `local` or a `hostPath` volume.
    pub is_local: bool,
}

/// A StorageClass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct StorageClass {
    pub name: String,
    pub is_default: bool,
    /// Its `allowedTopologies`, of which a node must meet one.
    pub required_nodes: Vec<Selector>,
}
