//! What the planner starts from: a cluster as it would be right after a change.
//!
//! The store, a cluster and files can each give a [`Scenario`].

use std::sync::Arc;

use chrono::TimeDelta;
use serde_json::Value;

use crate::domain::base::time::Time;
use crate::domain::base::version::Version;
use crate::domain::kubernetes::cluster_objects::ClusterObjects;
use crate::domain::kubernetes::constraints::Constraints;
use crate::domain::kubernetes::pod_spec::ContainerSize;
use crate::domain::kubernetes::resource_list::ResourceList;
use crate::domain::kubernetes::selector::Labels;
use crate::domain::kubernetes::snapshot::{DRAINING_TAINT, Taint};
use crate::domain::plans::machine_type::{HourlyPrice, MachineTypes};

/// A cluster's pools, nodes and pods, with the instance types that it can launch.
#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub now: Time,
    /// The release of Karpenter whose rules apply. `None` stands for the newest.
    pub version: Option<Version>,
    /// Whether Karpenter's feature gate `SpotToSpotConsolidation` is on.
    pub consolidates_spot: bool,
    /// The currency of every price in the scenario.
    pub currency: Option<String>,
    pub pools: Vec<Pool>,
    pub nodes: Vec<Node>,
    pub pods: Vec<PodGroup>,
    pub objects: ClusterObjects,
    /// What could not be read, as whole sentences. The plan repeats them.
    pub not_checked: Vec<String>,
}

impl Scenario {
    pub fn pool_names(&self) -> Vec<String> {
        let pools = self.pools.iter();
        pools.map(|pool| pool.name().to_owned()).collect()
    }
}

/// A NodePool or a Provisioner.
#[derive(Clone, Debug)]
pub struct Pool {
    pub manifest: Value,
    /// The instance types of its node class. Pools with one class should share one list.
    pub types: Arc<MachineTypes>,
    /// Why Karpenter passes the pool over, such as "its EC2NodeClass `gpu` does not exist".
    pub unready_because: Option<String>,
}

impl Pool {
    pub fn name(&self) -> &str {
        let name = self.manifest["metadata"]["name"].as_str();
        name.unwrap_or_default()
    }
}

/// A machine that exists: a Node, or a claim whose Node has not joined yet.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: String,
    /// Its Karpenter pool. A node that Karpenter does not manage has none.
    pub pool: Option<String>,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub capacity: ResourceList,
    pub allocatable: ResourceList,
    /// Whether Karpenter still waits for it to become ready for the first time.
    pub is_starting: bool,
    pub is_unready: bool,
    pub is_cordoned: bool,
    pub is_deleting: bool,
    /// Whether the Node itself has `karpenter.sh/do-not-disrupt`.
    pub is_protected: bool,
    pub created_at: Option<Time>,
    pub expire_after: Option<TimeDelta>,
    /// If the list price is missing, the planner looks it up among the pool's instance types. If
    /// both are missing, it looks up both.
    pub price: HourlyPrice,
}

/// Pods that are equal in all that matters to the planner, and are on one node or all pending.
/// Finished pods are left out.
#[derive(Clone, Debug, Default)]
pub struct PodGroup {
    pub namespace: String,
    /// As `namespace/Kind/name`.
    pub workload: String,
    pub role: PodRole,
    /// Equal labels and constraints should be shared, since the planner then reads them only once.
    pub labels: Arc<Labels>,
    pub constraints: Arc<Constraints>,
    /// Their containers and sidecars, which the planner does not read. By these, a change to their
    /// workload tells what admission has added from what the user has edited.
    pub containers: Arc<Vec<ContainerSize>>,
    /// The names of the PersistentVolumeClaims that each of the pods mounts.
    pub volume_claims: Vec<String>,
    /// The name of their node. Pending pods have none.
    pub node: Option<String>,
    pub count: u32,
    /// Whether `karpenter.sh/do-not-disrupt` protects them now.
    pub is_protected: bool,
    pub is_terminating: bool,
    pub is_unready: bool,
}

impl PodGroup {
    pub fn is_of_stateful_set(&self) -> bool {
        self.workload.split('/').nth(1) == Some("StatefulSet")
    }

    /// Whether a PodDisruptionBudget has a say. Karpenter evicts no static pod, no pod that is
    /// ending, and none that tolerates the taint which it puts on the node.
    pub fn are_evicted_in_a_drain(&self) -> bool {
        let draining = Taint {
            key: DRAINING_TAINT.to_owned(),
            effect: "NoSchedule".to_owned(),
            ..Taint::default()
        };
        let mut tolerations = self.constraints.tolerations.iter();
        let tolerates_it = tolerations.any(|toleration| toleration.tolerates(&draining));
        self.role != PodRole::Static && !self.is_terminating && !tolerates_it
    }
}

/// Whether a pod moves when its node goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum PodRole {
    #[default]
    Workload,
    /// A DaemonSet owns it.
    Daemon,
    /// The kubelet runs it from a file.
    Static,
}

/// What is asked of the planner, besides placing the pending pods.
#[derive(Clone, Debug, Default)]
pub struct Task {
    /// The names of the nodes that have drifted. They are replaced in this order, as they would be
    /// once no disruption budget or `do-not-disrupt` holds them any longer.
    pub replace: Vec<String>,
    /// The names of the pools whose nodes are then consolidated, until nothing more can be.
    pub consolidate: Vec<String>,
}
