//! The nodes and their pods, as they change during a plan.

use foldhash::HashMap;

use crate::domain::plans::scenario::PodRole;
use crate::domain::plans::solver::model::labels::HOSTNAME;
use crate::domain::plans::solver::model::pool::PoolId;
use crate::domain::plans::solver::model::shape::{NeedId, Rule, RuleKind};
use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::model::table::{Id, Table};
use crate::domain::plans::solver::model::whole::{GroupId, Model};
use crate::domain::plans::solver::placing::census::{Census, Movement, host};
use crate::domain::plans::solver::placing::limits::Usage;
use crate::domain::plans::solver::placing::node::{Node, NodeId, Presence};
use crate::domain::plans::solver::placing::prospects::{Prospects, Spare};

/// A plan ends after this many looks at a node or a claim, which take some seconds. A count, unlike
/// a deadline, gives the same plan on every machine.
const MOST_LOOKS: u64 = 500_000_000;

/// The work of setting up one attempt, or of filtering a claim's types, in looks at a node.
pub const LOOKS_PER_ATTEMPT: u64 = 30;

pub struct Cluster<'a> {
    pub model: &'a Model<'a>,
    pub nodes: Table<NodeId, Node<'a>>,
    pub spare: Table<NodeId, Spare>,
    pub census: Census,
    pub usage: Table<PoolId, Usage<'a>>,
    pub prospects: HashMap<Search, Prospects>,
    /// How much work the plan has taken so far.
    pub looks: u64,
}

/// What nodes are searched for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Search {
    pub need: NeedId,
    pub avoids_drifted: bool,
}

impl<'a> Cluster<'a> {
    /// The scenario's nodes with their pods. Nodes that are ready come first, and then by name.
    pub fn of_today(model: &'a Model<'a>) -> Self {
        let mut cluster = Self {
            model,
            nodes: Table::default(),
            spare: Table::default(),
            census: Census::new(model),
            usage: model.pools.map(|_| Usage::default()),
            prospects: HashMap::default(),
            looks: 0,
        };

        let mut groups_by_node: HashMap<&str, Vec<GroupId>> = HashMap::default();
        for (id, group) in model.groups.iter() {
            if let Some(node) = &group.source.node {
                groups_by_node.entry(node).or_default().push(id);
            }
        }
        let mut pools_by_name = HashMap::default();
        for (id, pool) in model.pools.iter() {
            pools_by_name.insert(pool.name(), id);
        }

        let sources = &model.scenario.nodes;
        let mut order: Vec<usize> = (0..sources.len()).collect();
        order.sort_by_key(|position| &sources[*position].name);
        order.sort_by_key(|position| sources[*position].is_starting);
        for position in order {
            let source = &sources[position];
            let pool_name = source.pool.as_deref();
            let pool = pool_name.and_then(|name| pools_by_name.get(name).copied());
            let labels = model.node_labels[position].clone();
            let id = cluster.add(Node::of_today(source, labels, pool, model));
            let groups = groups_by_node.remove(source.name.as_str());
            cluster.fill(id, &groups.unwrap_or_default());
        }
        cluster
    }

    /// Puts today's pods on a node, and keeps room for the daemons that are not there yet.
    fn fill(&mut self, id: NodeId, groups: &[GroupId]) {
        let model = self.model;
        let mut missing_daemons = Size::default();
        for daemon in self.nodes[id].daemons(model) {
            missing_daemons.add(&daemon.size);
            let ports = &daemon.constraints.host_ports;
            self.nodes[id].ports.extend_from_slice(ports);
        }
        for &group in groups {
            let source = model.groups[group].source;
            for _ in 0..source.count {
                self.bind(group, id);
                if source.role == PodRole::Daemon {
                    missing_daemons.subtract(&model.shape_of(group).size);
                }
            }
        }
        let node = &mut self.nodes[id];
        let keep_room = |free: i64, missing: i64| free.saturating_sub(missing.max(0));
        node.free.combine(&missing_daemons, keep_room);
        self.settle(id);
    }

    pub fn is_out_of_work(&self) -> bool {
        self.looks > MOST_LOOKS
    }

    /// Adds a node that has no pods yet.
    pub fn add(&mut self, node: Node<'a>) -> NodeId {
        self.spare.push(Spare::of(&node.free));
        let id = self.nodes.push(node);
        self.count(id, Movement::In);
        id
    }

    /// Takes a node and its pods out of every count, for a trial or for good.
    pub fn take_out(&mut self, id: NodeId, presence: Presence) {
        self.nodes[id].presence = presence;
        if presence == Presence::Gone {
            self.spare[id] = Spare::NONE;
        }
        self.count(id, Movement::Out);
    }

    pub fn put_back(&mut self, id: NodeId) {
        self.nodes[id].presence = Presence::Present;
        self.count(id, Movement::In);
    }

    fn count(&mut self, id: NodeId, movement: Movement) {
        let node = &self.nodes[id];
        self.census.count_node(id, node, movement, self.model);
        self.looks += (node.pods.len() + self.model.territories.len()) as u64;
        let Some(pool) = node.pool else {
            return;
        };
        let usage = &mut self.usage[pool];
        match movement {
            Movement::In => {
                usage.capacity.add(&node.capacity);
                usage.nodes += 1;
            }
            Movement::Out => {
                usage.capacity.subtract(&node.capacity);
                usage.nodes -= 1;
            }
        }
    }

    pub fn bind(&mut self, group: GroupId, id: NodeId) {
        let shape = self.model.shape_of(group);
        let node = &mut self.nodes[id];
        node.free.subtract(&shape.size);
        node.ports.extend_from_slice(&shape.constraints.host_ports);
        node.pods.push(group);
        self.census
            .count_pod(group, id, node, Movement::In, self.model);
    }

    /// Undoes the last [`Self::bind`] on a node.
    pub fn unbind_last(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        let Some(group) = node.pods.pop() else {
            return;
        };
        let shape = self.model.shape_of(group);
        node.free.add(&shape.size);
        let ports_left = node.ports.len() - shape.constraints.host_ports.len();
        node.ports.truncate(ports_left);
        self.census
            .count_pod(group, id, node, Movement::Out, self.model);
    }

    /// Notes that the pods now on a node are there to stay.
    pub fn settle(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        node.settled_free.clone_from(&node.free);
        self.spare[id] = Spare::of(&node.free);
    }

    /// Counts the pods on the emptiest host of each of a pod's spreads over hosts, and returns
    /// whether any such floor has risen. That takes a look at every node, so it is done only when
    /// kube-scheduler would otherwise give the pod up.
    pub fn raise_host_floors(&mut self, rules: &[Rule]) -> bool {
        let mut has_risen = false;
        for rule in rules {
            let territory = self.model.territory_of(rule.counter);
            let RuleKind::Spread { min_domains, .. } = rule.kind else {
                continue;
            };
            if territory.key != HOSTNAME {
                continue;
            }
            self.looks += self.nodes.len() as u64;
            let mut counts = Vec::new();
            for id in self.present_nodes() {
                let node = &self.nodes[id];
                if territory.includes(&node.labels, &node.taints) {
                    counts.push(self.census.pods_in(rule.counter, host(id.index())));
                }
            }
            let fewest = counts.iter().copied().min().unwrap_or(0);
            let floor = &mut self.census.host_floors[rule.counter];
            if counts.len() >= min_domains as usize && fewest > *floor {
                *floor = fewest;
                has_risen = true;
            }
        }
        has_risen
    }

    pub fn present_nodes(&self) -> impl Iterator<Item = NodeId> + use<'_, 'a> {
        let ids = self.nodes.ids();
        ids.filter(|id| self.nodes[*id].presence == Presence::Present)
    }
}
