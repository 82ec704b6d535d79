//! How many pods each counter has in each domain, and how many nodes each domain has.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::domain::plans::solver::model::counters::{CounterId, TerritoryId};
use crate::domain::plans::solver::model::labels::{HOSTNAME, Value};
use crate::domain::plans::solver::model::table::{Id, Table};
use crate::domain::plans::solver::model::whole::{GroupId, Model};
use crate::domain::plans::solver::placing::node::{Node, NodeId};

pub struct Census {
    by_domain: Table<CounterId, HashMap<Value, u32>>,
    /// Hosts are many and have few counters each, so their counts are kept the other way round.
    by_host: Vec<Vec<HostCount>>,
    totals: Table<CounterId, u32>,
    /// What the emptiest host of a spread is known to have at least, while kube-scheduler binds.
    pub host_floors: Table<CounterId, u32>,
    /// The domains that have nodes. Hosts are left out, since a new one is always to be had.
    nodes: Table<TerritoryId, BTreeMap<Value, u32>>,
}

struct HostCount {
    counter: CounterId,
    pods: u32,
}

/// One pod, as one counter has it.
#[derive(Clone, Copy)]
pub struct Mark {
    pub counter: CounterId,
    pub domain: Value,
}

/// Whether something arrives or leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Movement {
    In,
    Out,
}

/// A node or a claim as a domain of its own. Claims are numbered after the nodes.
pub fn host(number: usize) -> Value {
    Value::Host(number as u32)
}

impl Census {
    pub fn new(model: &Model) -> Self {
        Self {
            by_domain: model.counters.map(|_| HashMap::default()),
            by_host: Vec::new(),
            totals: model.counters.map(|_| 0),
            host_floors: model.counters.map(|_| 0),
            nodes: model.territories.map(|_| BTreeMap::new()),
        }
    }

    pub fn pods_in(&self, counter: CounterId, domain: Value) -> u32 {
        let Value::Host(host) = domain else {
            return self.by_domain[counter].get(&domain).copied().unwrap_or(0);
        };
        let Some(counts) = self.by_host.get(host as usize) else {
            return 0;
        };
        let found = counts.iter().find(|count| count.counter == counter);
        found.map_or(0, |count| count.pods)
    }

    pub fn has_pods(&self, counter: CounterId) -> bool {
        self.totals[counter] > 0
    }

    pub fn domains_with_nodes(&self, territory: TerritoryId) -> impl Iterator<Item = Value> {
        self.nodes[territory].keys().copied()
    }

    pub fn count(&mut self, mark: Mark, movement: Movement) {
        let Mark { counter, domain } = mark;
        movement.apply_to(&mut self.totals[counter]);
        let pods = match domain {
            Value::Host(host) => self.host_count(counter, host as usize),
            _ => self.by_domain[counter].entry(domain).or_default(),
        };
        movement.apply_to(pods);
    }

    fn host_count(&mut self, counter: CounterId, host: usize) -> &mut u32 {
        if self.by_host.len() <= host {
            self.by_host.resize_with(host + 1, Vec::new);
        }
        let counts = &mut self.by_host[host];
        let known = counts.iter().position(|count| count.counter == counter);
        let position = known.unwrap_or(counts.len());
        if known.is_none() {
            counts.push(HostCount { counter, pods: 0 });
        }
        &mut counts[position].pods
    }

    /// Counts one pod on a node. A pod that is terminating counts nowhere.
    pub fn count_pod(
        &mut self,
        group: GroupId,
        id: NodeId,
        node: &Node,
        movement: Movement,
        model: &Model,
    ) {
        let source = model.groups[group].source;
        if source.is_terminating && source.node.as_deref() == Some(&node.name) {
            return;
        }
        for &counter in &model.shape_of(group).counted_by {
            let territory = model.territory_of(counter);
            let domain = match territory.key {
                HOSTNAME => host(id.index()),
                key => node.labels.get(key),
            };
            if domain != Value::Absent && territory.includes(&node.labels, &node.taints) {
                self.count(Mark { counter, domain }, movement);
            }
        }
    }

    /// Counts a node, with all its pods.
    pub fn count_node(&mut self, id: NodeId, node: &Node, movement: Movement, model: &Model) {
        for &group in &node.pods {
            self.count_pod(group, id, node, movement, model);
        }
        for (territory_id, territory) in model.territories.iter() {
            let domain = node.labels.get(territory.key);
            let has_domain = territory.key != HOSTNAME && domain != Value::Absent;
            if has_domain && territory.includes(&node.labels, &node.taints) {
                let by_domain = &mut self.nodes[territory_id];
                let nodes = by_domain.entry(domain).or_default();
                movement.apply_to(nodes);
                if *nodes == 0 {
                    by_domain.remove(&domain);
                }
            }
        }
    }
}

impl Movement {
    fn apply_to(self, count: &mut u32) {
        match self {
            Self::In => *count += 1,
            Self::Out => *count = count.saturating_sub(1),
        }
    }
}
