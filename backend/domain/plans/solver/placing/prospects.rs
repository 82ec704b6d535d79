//! Remembers which nodes are still worth trying for a need.
//!
//! A node's labels and taints never change in a plan, and its room only shrinks. So a node that is
//! ruled out once stays ruled out, through all the batches of a rollout.

use std::collections::BTreeSet;

use crate::domain::plans::solver::model::table::{Id, Table};
use crate::domain::plans::solver::placing::node::{Node, NodeId};

#[derive(Default)]
pub struct Prospects {
    /// The nodes that have been looked at, and have not been ruled out.
    hopeful: BTreeSet<NodeId>,
    /// How many nodes, from the first on, have been looked at.
    seen: usize,
}

impl Prospects {
    /// The first node at or after a position that is still worth trying. `looks` counts the nodes
    /// that this had to look at.
    pub fn first_from(
        &mut self,
        position: usize,
        nodes: &Table<NodeId, Node>,
        is_worth_trying: impl Fn(&Node) -> bool,
        looks: &mut u64,
    ) -> Option<NodeId> {
        while let Some(id) = self.hopeful.range(NodeId::at(position)..).next().copied() {
            *looks += 1;
            if is_worth_trying(&nodes[id]) {
                return Some(id);
            }
            self.hopeful.remove(&id);
        }
        while self.seen < nodes.len() {
            let id = NodeId::at(self.seen);
            self.seen += 1;
            *looks += 1;
            if is_worth_trying(&nodes[id]) {
                self.hopeful.insert(id);
                return Some(id);
            }
        }
        None
    }
}
