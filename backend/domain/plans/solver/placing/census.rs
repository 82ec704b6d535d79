//! How many pods each counter has in each domain, and how many nodes each domain has.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::domain::plans::solver::model::counters::{CounterId, TerritoryId};
use crate::domain::plans::solver::model::labels::{HOSTNAME, Value};
use crate::domain::plans::solver::model::table::{Id, Table};
use crate::domain::plans::solver::model::whole::{GroupId, Model};
use crate::domain::plans::solver::placing::node::{Node, NodeId};

/// A domain with no pods, or with no nodes, has no entry.
pub struct Census {
    pods: Table<CounterId, HashMap<Value, u32>>,
    /// This is not kept for hostnames, since a new node is always a new and empty domain.
    nodes: Table<TerritoryId, BTreeMap<Value, u32>>,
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
    Value::Number(number as i64)
}

impl Census {
    pub fn new(model: &Model) -> Self {
        Self {
            pods: model.counters.map(|_| HashMap::default()),
            nodes: model.territories.map(|_| BTreeMap::new()),
        }
    }

    pub fn pods_in(&self, counter: CounterId, domain: Value) -> u32 {
        self.pods[counter].get(&domain).copied().unwrap_or(0)
    }

    pub fn has_pods(&self, counter: CounterId) -> bool {
        !self.pods[counter].is_empty()
    }

    pub fn domains_with_nodes(&self, territory: TerritoryId) -> impl Iterator<Item = Value> {
        self.nodes[territory].keys().copied()
    }

    pub fn count(&mut self, mark: Mark, movement: Movement) {
        let by_domain = &mut self.pods[mark.counter];
        if movement.leaves_none(by_domain.entry(mark.domain).or_default()) {
            by_domain.remove(&mark.domain);
        }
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
                if movement.leaves_none(by_domain.entry(domain).or_default()) {
                    by_domain.remove(&domain);
                }
            }
        }
    }
}

impl Movement {
    /// Changes a count by one, and says whether it is now zero.
    fn leaves_none(self, count: &mut u32) -> bool {
        match self {
            Self::In => *count += 1,
            Self::Out => *count = count.saturating_sub(1),
        }
        *count == 0
    }
}
