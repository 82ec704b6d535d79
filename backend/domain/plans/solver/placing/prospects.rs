//! Remembers which nodes are still worth trying for a need.
//!
//! A node's labels and taints never change in a plan, and its room only shrinks. So a node that is
//! ruled out once stays ruled out, through all the batches of a rollout.

use std::collections::BTreeSet;

use crate::domain::plans::solver::model::size::Size;
use crate::domain::plans::solver::model::table::{Id, Table};
use crate::domain::plans::solver::placing::node::NodeId;

/// Passing over this many full nodes is as much work as one proper look at a node.
const FULL_NODES_PER_LOOK: u64 = 8;

/// The CPU and memory that a node has left for good. These are kept apart from the nodes, so that
/// passing over thousands of full nodes reads little memory.
#[derive(Clone, Copy)]
pub struct Spare {
    cpu: i64,
    memory: i64,
}

impl Spare {
    /// Of a node that is gone.
    pub const NONE: Self = Self {
        cpu: -1,
        memory: -1,
    };

    pub fn of(free: &Size) -> Self {
        Self {
            cpu: free.cpu,
            memory: free.memory,
        }
    }

    fn holds(self, pod: &Size) -> bool {
        // Both are compared every time, which is quicker than a branch that is hard to foresee.
        (pod.cpu <= self.cpu) & (pod.memory <= self.memory)
    }
}

#[derive(Default)]
pub struct Prospects {
    /// The nodes that have been looked at, and have not been ruled out.
    hopeful: BTreeSet<NodeId>,
    /// How many nodes, from the first on, have been looked at.
    seen: usize,
}

impl Prospects {
    /// The first node at or after a position that is still worth trying for a pod. `looks` counts
    /// the nodes that this had to look at.
    pub fn first_from(
        &mut self,
        position: usize,
        pod: &Size,
        spare: &Table<NodeId, Spare>,
        is_worth_trying: impl Fn(NodeId) -> bool,
        looks: &mut u64,
    ) -> Option<NodeId> {
        while let Some(id) = self.hopeful.range(NodeId::at(position)..).next().copied() {
            *looks += 1;
            if is_worth_trying(id) {
                return Some(id);
            }
            self.hopeful.remove(&id);
        }
        loop {
            let unseen = &spare.rows()[self.seen..];
            let full_nodes = unseen.iter().take_while(|node| !node.holds(pod)).count();
            self.seen += full_nodes;
            *looks += 1 + full_nodes as u64 / FULL_NODES_PER_LOOK;
            if self.seen == spare.len() {
                return None;
            }
            let id = NodeId::at(self.seen);
            self.seen += 1;
            if is_worth_trying(id) {
                self.hopeful.insert(id);
                return Some(id);
            }
        }
    }
}
