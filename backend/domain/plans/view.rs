//! A plan as users get it. Previews store it as JSON, so a new field needs a default.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::capacity_type::CapacityType;
use crate::domain::base::money::Money;
use crate::domain::base::vocabulary::vocabulary;

/// What Karpenter would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    /// The new nodes that are there at the end.
    pub launches: Vec<Launch>,
    /// The names of today's nodes that are gone at the end.
    pub removed: Vec<String>,
    /// The pods that get no node, by workload. Pending pods count as Karpenter's first batch leaves
    /// them, so see `later_pods`.
    pub unschedulable: Vec<Unschedulable>,
    /// What further batches would add. This is null if they would place no pod.
    pub later: Option<LaterBatches>,
    /// The pods that end up on one of today's nodes, and are not on it now.
    pub placements: Vec<Placement>,
    /// The removals, in the order in which Karpenter would make them.
    pub steps: Vec<Disruption>,
    /// The nodes that were to be replaced or consolidated, and that stay.
    pub kept: Vec<KeptNode>,
    /// The pods of StatefulSets, and those with volumes, that would move to spot from other nodes.
    pub stateful_moved_to_spot: Vec<WorkloadPods>,
    /// What each pool may launch, and how it stands against its limits.
    pub pools: Vec<PoolOutlook>,
    /// What today's machines cost, leaving out those in `unpriced_before`. This is null if there
    /// are machines and none of them has a price.
    pub price_per_hour_before: Option<Money>,
    /// The same at the end, leaving out the machines in `unpriced_after`.
    pub price_per_hour_after: Option<Money>,
    /// What the launches cost, less what the removed nodes cost. This is null if one of them has no
    /// price.
    pub change_per_hour: Option<Money>,
    /// How many of today's machines have no price.
    pub unpriced_before: u32,
    /// How many machines have no price at the end.
    pub unpriced_after: u32,
    pub currency: Option<String>,
    /// Why the plan does not say what becomes of every node and pod. This is null if it does.
    pub incomplete_because: Option<String>,
    /// What the plan could not take into account, as whole sentences.
    pub not_checked: Vec<String>,
}

/// What Karpenter does for the pending pods that it comes back to, once the first nodes have
/// joined.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LaterBatches {
    pub pods: u32,
    /// How many more nodes it launches.
    pub launches: u32,
    /// What those cost. This is null if one of them has no price.
    pub price_per_hour: Option<Money>,
}

/// A node that would be launched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Launch {
    /// A name within this plan, such as `new-1`.
    pub name: String,
    pub pool: String,
    pub instance_type: String,
    pub capacity_type: CapacityType,
    pub zone: String,
    /// The zones among which the cloud may choose.
    pub zones_allowed: Vec<String>,
    /// How many instance types the cloud may choose from. The plan takes the cheapest.
    pub instance_type_options: u32,
    /// How many pods it gets, without those of DaemonSets.
    pub pods: u32,
    pub workloads: Vec<WorkloadPods>,
    /// What its pods and daemons request.
    pub requested_cpu_millis: i64,
    pub requested_memory_bytes: i64,
    /// Null if the price is not known.
    pub price_per_hour: Option<Money>,
    /// For spot, the dearest of the 60 types that EC2 is offered. It may take any of them.
    pub most_per_hour: Option<Money>,
}

/// Some pods of one workload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WorkloadPods {
    /// As `namespace/Kind/name`.
    pub workload: String,
    pub pods: u32,
}

/// Pods that would start on a node that exists today.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Placement {
    pub node: String,
    pub workload: String,
    pub pods: u32,
}

/// The pods of one workload that fit nowhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Unschedulable {
    pub workload: String,
    pub pods: u32,
    /// How many of them run today, on nodes that have drifted or are being deleted. The others are
    /// pending.
    pub running_pods: u32,
    /// How many of them a later batch places. Only the others fit nowhere.
    pub later_pods: u32,
    /// One reason for each pool. Pools whose taints the pod tolerates come first.
    pub reasons: Vec<Reason>,
}

impl Plan {
    /// The pods that no batch places.
    pub fn never_placed(&self) -> Vec<Unschedulable> {
        let mut workloads = self.unschedulable.clone();
        for workload in &mut workloads {
            workload.pods -= workload.later_pods;
            workload.later_pods = 0;
        }
        workloads.retain(|workload| workload.pods > 0);
        workloads
    }
}

/// Why one pool launches no node for a pod.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reason {
    /// Null if the reason holds for every pool.
    pub pool: Option<String>,
    pub kind: ReasonKind,
    /// A whole sentence. Names of labels and the like are in backticks.
    pub summary: String,
}

vocabulary! {
    /// The kind of a reason why a pod waits.
    ReasonKind {
        Limit = "limit", "Pool limit";
        Taint = "taint", "Taint";
        Selector = "selector", "Node selector";
        TooLarge = "too-large", "Too large";
        Topology = "topology", "Topology";
        Volume = "volume", "Volume";
        NoCapacity = "no-capacity", "No capacity";
        Launching = "launching", "Launching";
        NoPool = "no-pool", "No pool";
    }
}

/// One command of Karpenter's that removes nodes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Disruption {
    pub reason: DisruptionReason,
    /// The names of the nodes that go. An earlier step may have launched them.
    pub removed: Vec<String>,
    /// The names of the nodes that replace them. A later step may remove them.
    pub launched: Vec<String>,
}

vocabulary! {
    /// Why Karpenter removes a node.
    DisruptionReason {
        Drifted = "drifted", "Drifted";
        Empty = "empty", "Empty";
        Underutilized = "underutilized", "Underutilized";
    }
}

/// A node that stays, with the first thing that keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct KeptNode {
    pub node: String,
    pub kind: KeptKind,
    /// What keeps it, such as a PodDisruptionBudget as `namespace/name`, or a workload.
    pub object: Option<String>,
    /// A whole sentence.
    pub summary: String,
}

vocabulary! {
    /// The kind of thing that keeps a node.
    KeptKind {
        PodBudget = "pdb", "PodDisruptionBudget";
        DoNotDisrupt = "do-not-disrupt", "Do not disrupt";
        Budget = "budget", "Disruption budget";
        Policy = "policy", "Consolidation policy";
        Waiting = "waiting", "Waiting";
        NoRoom = "no-room", "No room for its pods";
        NoCheaperType = "no-cheaper-type", "No cheaper type";
        SpotToSpot = "spot-to-spot", "Spot to spot";
    }
}

/// What a pool may launch, and its limits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PoolOutlook {
    pub pool: String,
    /// How many instance types are known for its node class.
    pub known_types: u32,
    /// The known types that its requirements allow. It is empty if they cannot meet `minValues`.
    pub instance_types: Vec<String>,
    pub limits: Vec<LimitUse>,
}

/// One of a pool's limits. CPU is in millicores, and memory in bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LimitUse {
    pub resource: String,
    pub limit: i64,
    /// The capacity of the pool's nodes today.
    pub used_before: i64,
    pub used_after: i64,
}
