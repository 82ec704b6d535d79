//! One run of the planner: the cluster, and the record of what has been done to it.

use std::collections::BTreeMap;
use std::iter;

use crate::domain::plans::scenario::PodRole;
use crate::domain::plans::solver::model::pool::PoolId;
use crate::domain::plans::solver::model::table::Table;
use crate::domain::plans::solver::model::whole::{GroupId, Model};
use crate::domain::plans::solver::placing::batch::{Outcome, Trial, try_batch};
use crate::domain::plans::solver::placing::census::host;
use crate::domain::plans::solver::placing::claim::Claim;
use crate::domain::plans::solver::placing::cluster::Cluster;
use crate::domain::plans::solver::placing::launch::launch;
use crate::domain::plans::solver::placing::limits::Usage;
use crate::domain::plans::solver::placing::node::{NodeId, Presence};
use crate::domain::plans::solver::placing::topology::Scheduler;
use crate::domain::plans::view::{DisruptionReason, KeptKind, Unschedulable};

/// Kubernetes supports 5,000 nodes in a cluster, so no static pool is filled beyond this.
const MOST_STATIC_NODES: i64 = 10_000;

/// How pods are placed that must find a lasting place.
const SETTLING: Trial<'static> = Trial {
    avoids_drifted: true,
    explains: true,
    ..Trial::PLAIN
};

pub struct Run<'a> {
    pub cluster: Cluster<'a>,
    pub usage_before: Table<PoolId, Usage<'a>>,
    pub steps: Vec<Step>,
    /// The nodes that were to go and stay.
    pub kept: BTreeMap<NodeId, Hold>,
    pub unschedulable: BTreeMap<&'a str, Unschedulable>,
    /// The pending pods that the first batch leaves over.
    pub left_pending: Vec<GroupId>,
    /// The drifted nodes of which nothing can be said, since no instance types are known.
    pub undecided: Vec<NodeId>,
    launch_count: usize,
}

/// One removal, with its replacements.
pub struct Step {
    pub reason: DisruptionReason,
    pub removed: Vec<NodeId>,
    pub launched: Vec<NodeId>,
}

/// What keeps a node.
#[derive(Clone)]
pub struct Hold {
    pub kind: KeptKind,
    pub object: Option<String>,
    pub summary: String,
}

impl Hold {
    pub fn new(kind: KeptKind, summary: impl Into<String>) -> Self {
        Self {
            kind,
            object: None,
            summary: summary.into(),
        }
    }

    pub fn by(kind: KeptKind, object: &str, summary: String) -> Self {
        Self {
            kind,
            object: Some(object.to_owned()),
            summary,
        }
    }

    /// For a node with pods of a workload that have nowhere to go.
    pub fn no_room(workload: &str) -> Self {
        let summary = format!("The pods of {workload} would fit on no other node.");
        Self::by(KeptKind::NoRoom, workload, summary)
    }
}

impl<'a> Run<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        let cluster = Cluster::of_today(model);
        Self {
            usage_before: cluster.usage.map(Usage::clone),
            cluster,
            steps: Vec::new(),
            kept: BTreeMap::new(),
            unschedulable: BTreeMap::new(),
            left_pending: Vec::new(),
            undecided: Vec::new(),
            launch_count: 0,
        }
    }

    /// Takes away the nodes that are being deleted, and places their pods and the pending ones.
    pub fn provision(&mut self) {
        let model = self.cluster.model;
        let mut deleting: Vec<NodeId> = self.cluster.present_nodes().collect();
        deleting.retain(|id| {
            let source = self.cluster.nodes[*id].today();
            source.is_some_and(|source| source.is_deleting)
        });
        let mut pods = self.remove(&deleting);
        self.fill_static_pools();

        let mut pending = Vec::new();
        for (id, group) in model.groups.iter() {
            let source = group.source;
            let waits = source.node.is_none() && source.role == PodRole::Workload;
            let is_held_back = source.constraints.is_gated || source.is_terminating;
            if waits && !is_held_back && !group.is_for_fargate() {
                pending.extend(iter::repeat_n(id, source.count as usize));
            }
        }
        // kube-scheduler binds what it can before Karpenter sees any pod.
        let of_kubernetes = Trial {
            scheduler: Scheduler::Kubernetes,
            ..SETTLING
        };
        pods.extend(self.run_batch(pending, of_kubernetes).unplaced);

        let mut first_batch = self.run_batch(pods, SETTLING);
        let had_a_node = |group: &mut GroupId| model.groups[*group].source.node.is_some();
        let evicted = first_batch.unplaced.extract_if(.., had_a_node).collect();
        self.note_unplaced(&first_batch);
        self.rehouse(evicted);
        self.left_pending = first_batch.unplaced;
    }

    /// Places pods in as many batches as help.
    pub fn rehouse(&mut self, mut pods: Vec<GroupId>) {
        while !pods.is_empty() {
            let count_before = pods.len();
            let outcome = self.run_batch(pods, SETTLING);
            if outcome.unplaced.len() == count_before {
                self.note_unplaced(&outcome);
                return;
            }
            pods = outcome.unplaced;
        }
    }

    fn run_batch(&mut self, pods: Vec<GroupId>, trial: Trial) -> Outcome<'a> {
        let outcome = try_batch(&mut self.cluster, pods, trial);
        self.carry_out(&outcome);
        outcome
    }

    /// Removes nodes for good, and returns their pods that need another node.
    pub fn remove(&mut self, nodes: &[NodeId]) -> Vec<GroupId> {
        let mut pods = Vec::new();
        for &id in nodes {
            pods.extend(self.cluster.nodes[id].movable_pods(self.cluster.model));
            self.cluster.take_out(id, Presence::Gone);
            self.kept.remove(&id);
        }
        pods
    }

    /// Removes nodes whose pods a trial has found places for.
    pub fn replace(&mut self, reason: DisruptionReason, removed: &[NodeId], outcome: &Outcome<'a>) {
        self.remove(removed);
        let launched = self.carry_out(outcome);
        self.steps.push(Step {
            reason,
            removed: removed.to_vec(),
            launched,
        });
    }

    /// Binds a trial's pods, and launches its claims. Returns the new nodes.
    fn carry_out(&mut self, outcome: &Outcome<'a>) -> Vec<NodeId> {
        for binding in &outcome.bindings {
            self.cluster.bind(binding.group, binding.node);
            self.cluster.settle(binding.node);
        }
        let claims = outcome.claims.iter();
        claims.filter_map(|claim| self.launch(claim)).collect()
    }

    fn launch(&mut self, claim: &Claim<'a>) -> Option<NodeId> {
        let node = launch(claim, self.launch_count + 1, self.cluster.model)?;
        self.launch_count += 1;
        let id = self.cluster.add(node);
        for &group in &claim.pods {
            self.cluster.bind(group, id);
        }
        self.cluster.settle(id);
        Some(id)
    }

    /// Launches a static pool's cheapest type, with no pods in mind.
    pub fn launch_static(&mut self, pool_id: PoolId) -> Option<NodeId> {
        let model = self.cluster.model;
        let pool = &model.pools[pool_id];
        if pool.unready_because.is_some() {
            return None;
        }
        let own_host = host(self.cluster.nodes.len());
        self.launch(&Claim::new(pool_id, pool.types.clone(), own_host, model))
    }

    fn fill_static_pools(&mut self) {
        for (id, pool) in self.cluster.model.pools.iter() {
            let wanted = i64::from(pool.settings.replicas.unwrap_or(0));
            while self.cluster.usage[id].nodes < wanted
                && (self.cluster.nodes.len() as i64) < MOST_STATIC_NODES
            {
                if self.launch_static(id).is_none() {
                    break;
                }
            }
        }
    }

    /// Adds the pods that a trial left over to the plan's unschedulable ones.
    pub fn note_unplaced(&mut self, outcome: &Outcome) {
        for &id in &outcome.unplaced {
            let group = &self.cluster.model.groups[id];
            let workload = group.source.workload.as_str();
            let entry = self.unschedulable.entry(workload);
            let unschedulable = entry.or_insert_with(|| Unschedulable {
                workload: workload.to_owned(),
                pods: 0,
                running_pods: 0,
                later_pods: 0,
                reasons: outcome.explanations.of(group.shape).to_vec(),
            });
            unschedulable.pods += 1;
            if group.source.node.is_some() {
                unschedulable.running_pods += 1;
            }
        }
    }
}
