//! What is kept of the objects that bear on where pods run, besides Nodes and the pods themselves.
//!
//! These types are stored as JSON, so a new field needs a default.

use serde::{Deserialize, Serialize};

use crate::domain::kubernetes::constraints::Constraints;
use crate::domain::kubernetes::selector::{Labels, Selector};

/// One such object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum ClusterObject {
    DaemonSet(Box<DaemonSet>),
    PodBudget(PodBudget),
    Namespace(Namespace),
    VolumeClaim(VolumeClaim),
    Volume(Volume),
    StorageClass(StorageClass),
    PodAutoscaler(PodAutoscaler),
    Service(Service),
}

impl ClusterObject {
    /// Its name, after its namespace and a slash if it has one.
    pub fn path(&self) -> String {
        match self {
            Self::DaemonSet(object) => format!("{}/{}", object.namespace, object.name),
            Self::PodBudget(object) => format!("{}/{}", object.namespace, object.name),
            Self::VolumeClaim(object) => format!("{}/{}", object.namespace, object.name),
            Self::PodAutoscaler(object) => format!("{}/{}", object.namespace, object.name),
            Self::Service(object) => format!("{}/{}", object.namespace, object.name),
            Self::Namespace(object) => object.name.clone(),
            Self::Volume(object) => object.name.clone(),
            Self::StorageClass(object) => object.name.clone(),
        }
    }
}

/// Those of one cluster's objects that the planner reads.
#[derive(Clone, Debug, Default)]
pub struct ClusterObjects {
    pub daemon_sets: Vec<DaemonSet>,
    pub pod_budgets: Vec<PodBudget>,
    pub namespaces: Vec<Namespace>,
    pub volume_claims: Vec<VolumeClaim>,
    pub volumes: Vec<Volume>,
    pub storage_classes: Vec<StorageClass>,
    pub pod_autoscalers: Vec<PodAutoscaler>,
}

impl ClusterObjects {
    /// Adds an object, unless the planner has no use for its kind.
    pub fn add(&mut self, object: ClusterObject) {
        match object {
            ClusterObject::DaemonSet(daemon_set) => self.daemon_sets.push(*daemon_set),
            ClusterObject::PodBudget(budget) => self.pod_budgets.push(budget),
            ClusterObject::Namespace(namespace) => self.namespaces.push(namespace),
            ClusterObject::VolumeClaim(claim) => self.volume_claims.push(claim),
            ClusterObject::Volume(volume) => self.volumes.push(volume),
            ClusterObject::StorageClass(class) => self.storage_classes.push(class),
            ClusterObject::PodAutoscaler(autoscaler) => self.pod_autoscalers.push(autoscaler),
            ClusterObject::Service(_) => {}
        }
    }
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
    pub size_bytes: Option<i64>,
    pub storage_class: Option<String>,
    /// Its CSI driver, such as `ebs.csi.aws.com`. A cloud's disk that is mounted without CSI has
    /// the driver that stands in for the old plugin.
    pub driver: Option<String>,
    /// The id by which its driver knows it, such as `vol-0a1b2c`.
    pub handle: Option<String>,
    /// Such as `Bound`, `Available` or `Released`.
    pub phase: Option<String>,
    /// The claim that has or had it, as `namespace/name`.
    pub claim: Option<String>,
}

/// A StorageClass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct StorageClass {
    pub name: String,
    pub is_default: bool,
    /// What makes its volumes, such as `ebs.csi.aws.com`.
    pub provisioner: Option<String>,
    /// The cloud's type of disk, such as `gp3`. Its other parameters are not kept.
    pub disk_type: Option<String>,
    /// Its `allowedTopologies`, of which a node must meet one.
    pub required_nodes: Vec<Selector>,
}

/// A HorizontalPodAutoscaler.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct PodAutoscaler {
    pub namespace: String,
    pub name: String,
    /// The workload that it scales, as `namespace/Kind/name`.
    pub target: String,
    pub min_replicas: i32,
    pub max_replicas: i32,
    pub metrics: Vec<ScalingMetric>,
}

/// The kind of a metric that a HorizontalPodAutoscaler scales by.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ScalingMetric {
    /// `Resource`, `ContainerResource`, `Pods`, `Object` or `External`.
    pub kind: String,
    /// For the first two kinds, the resource, such as `cpu`.
    pub resource: Option<String>,
    /// The percentage of the requests that it aims at, if its target is one.
    pub utilization: Option<i32>,
}

/// A Service.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Service {
    pub namespace: String,
    pub name: String,
    /// `ClusterIP`, `NodePort`, `LoadBalancer` or `ExternalName`.
    pub service_type: String,
    pub load_balancer_class: Option<String>,
    /// The host names or IP addresses of its load balancer.
    pub load_balancer_addresses: Vec<String>,
}
