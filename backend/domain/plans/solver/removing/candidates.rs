//! The nodes that consolidation may look at, kept in Karpenter's order as the cluster changes.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::domain::kubernetes::constraints::Constraints;
use crate::domain::plans::solver::model::pool::PoolId;
use crate::domain::plans::solver::model::table::Table;
use crate::domain::plans::solver::model::whole::Model;
use crate::domain::plans::solver::placing::node::{Node, NodeId, Presence};
use crate::domain::plans::solver::removing::holds::Holds;
use crate::domain::plans::solver::run::{Hold, Run};
use crate::domain::plans::view::KeptKind;
use crate::domain::scheduling::disruption::Reach;

/// A node's place in the order. The lowest score is tried first.
#[derive(Clone, Copy, Debug)]
pub struct Rank {
    score: f64,
    pub node: NodeId,
    pub pool: PoolId,
}

/// What some nodes cost, and how much it would disrupt to remove them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stake {
    pub cost: f64,
    pub disruption: f64,
}

pub struct Candidates {
    pools: HashSet<PoolId>,
    holds: Holds,
    pub empty: BTreeSet<Rank>,
    /// The candidates that have pods to move.
    pub busy: BTreeSet<Rank>,
    /// Those of them that have not been tried alone since they last changed.
    pub untried: Table<PoolId, BTreeSet<Rank>>,
    /// The sums over all nodes of each pool, candidates or not.
    pub pool_stakes: Table<PoolId, Stake>,
    ranks: HashMap<NodeId, Rank>,
    stakes: HashMap<NodeId, Stake>,
}

impl Candidates {
    pub fn new(run: &mut Run, pools: HashSet<PoolId>) -> Self {
        let model = run.cluster.model;
        let mut candidates = Self {
            pools,
            holds: Holds::new(model),
            empty: BTreeSet::new(),
            busy: BTreeSet::new(),
            untried: model.pools.map(|_| BTreeSet::new()),
            pool_stakes: model.pools.map(|_| Stake::default()),
            ranks: HashMap::default(),
            stakes: HashMap::default(),
        };
        for id in run.cluster.nodes.ids() {
            candidates.look_at(id, run);
        }
        candidates
    }

    /// Files a node anew, after it has come, gone or got more pods.
    pub fn look_at(&mut self, id: NodeId, run: &mut Run) {
        let model = run.cluster.model;
        let node = &run.cluster.nodes[id];
        let Some(pool_id) = node.pool.filter(|pool| self.pools.contains(pool)) else {
            return;
        };
        self.forget(id, pool_id);
        if node.presence != Presence::Present {
            return;
        }
        let stake = Stake::of(node, model);
        self.stakes.insert(id, stake);
        self.pool_stakes[pool_id].add(stake, 1.0);
        if node.is_drifted {
            return;
        }

        let is_empty = if model.release.ranks_by_saving {
            stake.disruption <= 1.0
        } else {
            node.movable_pods(model).is_empty()
        };
        let pool = &model.pools[pool_id];
        let mut hold = self.holds.of_node(node, pool);
        if hold.is_none() && !is_empty {
            hold = hold_of_busy_node(node, pool_id, model);
        }
        if let Some(hold) = hold {
            run.kept.insert(id, hold);
            return;
        }

        let rank = Rank {
            score: score(node, stake, model),
            node: id,
            pool: pool_id,
        };
        self.ranks.insert(id, rank);
        if is_empty {
            self.empty.insert(rank);
        } else {
            self.busy.insert(rank);
            self.untried[pool_id].insert(rank);
        }
    }

    fn forget(&mut self, id: NodeId, pool: PoolId) {
        if let Some(stake) = self.stakes.remove(&id) {
            self.pool_stakes[pool].add(stake, -1.0);
        }
        if let Some(rank) = self.ranks.remove(&id) {
            self.empty.remove(&rank);
            self.busy.remove(&rank);
            self.untried[pool].remove(&rank);
        }
    }

    pub fn try_all_again(&mut self) {
        for rank in &self.busy {
            self.untried[rank.pool].insert(*rank);
        }
    }
}

fn hold_of_busy_node(node: &Node, pool: PoolId, model: &Model) -> Option<Hold> {
    let pool = &model.pools[pool];
    let name = pool.name();
    if pool.settings.consolidation?.reach == Reach::EmptyNodes {
        let summary = format!("Pool {name} consolidates only empty nodes.");
        return Some(Hold::new(KeptKind::Policy, summary));
    }
    if !pool.index.by_name.contains_key(node.type_name.as_ref()) {
        let summary = format!("Its instance type is not among those known for pool {name}.");
        return Some(Hold::new(KeptKind::NoCheaperType, summary));
    }
    None
}

/// Newer releases start with the node that saves most for its disruption. Older ones start with the
/// least disruption, which counts for less as a node nears its expiry.
fn score(node: &Node, stake: Stake, model: &Model) -> f64 {
    if model.release.ranks_by_saving {
        return -stake.cost / stake.disruption;
    }
    let mut disruption = 0.0;
    for &group in &node.pods {
        disruption += eviction_cost(model.shape_of(group).constraints);
    }
    // The daemons of a node that the plan has launched are not among its pods.
    if node.today().is_none() {
        for daemon in node.daemons(model) {
            disruption += eviction_cost(daemon.constraints);
        }
    }
    disruption * node.lifetime_left(model.scenario.now)
}

/// A pod counts as 1, and as more or less by its priority and its deletion cost.
fn eviction_cost(constraints: &Constraints) -> f64 {
    let by_deletion_cost = f64::from(constraints.deletion_cost) / f64::from(1 << 27);
    let by_priority = f64::from(constraints.priority) / f64::from(1 << 25);
    (1.0 + by_deletion_cost + by_priority).clamp(-10.0, 10.0)
}

impl Stake {
    /// The node itself counts as 1, besides the pods that would move.
    pub fn of(node: &Node, model: &Model) -> Self {
        let mut disruption = 1.0;
        for group in node.movable_pods(model) {
            disruption += eviction_cost(model.shape_of(group).constraints).max(0.0);
        }
        Self {
            cost: node.cost(),
            disruption,
        }
    }

    /// Adds another stake, so many times.
    pub fn add(&mut self, other: Self, times: f64) {
        self.cost += other.cost * times;
        self.disruption += other.disruption * times;
    }
}

impl Ord for Rank {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_score = self.score.total_cmp(&other.score);
        by_score.then(self.node.cmp(&other.node))
    }
}

impl PartialOrd for Rank {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Rank {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Rank {}
