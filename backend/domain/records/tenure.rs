//! Decides which cluster pays for a machine that is a node of several clusters.
//!
//! That happens when a virtual cluster shows its host's Nodes. The cluster that had the machine
//! first pays for as long as it has it, and then the next one does. So the answer depends only on
//! the nodes' lives, and the time that another cluster pays for is always the first part of a life.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::time::Time;

/// The time in which one cluster would pay for a machine, if no other did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenure {
    /// A key for the cloud's instance, which is the same in every cluster.
    pub machine: String,
    pub node: NodeId,
    pub cluster: ClusterId,
    pub from: Time,
    /// `None` while the cluster has the machine.
    pub to: Option<Time>,
}

/// The node of another cluster that carries a node's cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payer {
    pub node: NodeId,
    /// `None` while that node still pays.
    pub until: Option<Time>,
}

impl Tenure {
    /// Finds the node that pays in place of this one, among the tenures of the same machine.
    pub fn payer(&self, others: &[Self]) -> Option<Payer> {
        let candidates = others.iter().filter(|other| other.pays_for_start_of(self));

        // The one that ends last wins. The rest of the key only breaks ties.
        let longest = candidates.min_by_key(|other| {
            let end = other.to.unwrap_or(Time::MAX_UTC);
            (Reverse(end), other.from, other.cluster, other.node)
        })?;
        Some(Payer {
            node: longest.node,
            until: longest.to,
        })
    }

    fn pays_for_start_of(&self, other: &Self) -> bool {
        let came_first = (self.from, self.cluster) < (other.from, other.cluster);
        let overlaps = self.to.is_none_or(|to| to > other.from);
        self.cluster != other.cluster && came_first && overlaps
    }
}
