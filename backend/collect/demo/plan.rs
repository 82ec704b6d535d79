//! The size of the simulated fleet, as the flags of `nodeledger demo` set it.

use crate::collect::demo::fleet::{FLEET, Pool, Rhythm, cluster_at};

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub clusters: usize,
    /// About how many nodes are alive at a time, in all clusters together.
    pub nodes: usize,
    /// How many days of history the clusters begin with.
    pub days: u16,
    pub seed: u64,
}

impl Plan {
    /// The clusters' names. A cluster's place in this list is its index in the plan.
    pub fn cluster_names(&self) -> Vec<String> {
        (0..self.clusters).map(cluster_name).collect()
    }

    /// How many slots a pool needs to have its share of the plan's nodes.
    pub(super) fn slot_count(&self, pool: &Pool) -> usize {
        let nodes = (self.nodes * pool.share).div_ceil(self.total_shares());
        nodes * pool.rhythm.slots_per_node()
    }

    /// A burst's nodes are gone within a day, so they come on top of the plan's.
    fn total_shares(&self) -> usize {
        (0..self.clusters)
            .flat_map(|index| cluster_at(index).pools)
            .filter(|pool| pool.rhythm != Rhythm::Burst)
            .map(|pool| pool.share)
            .sum()
    }
}

/// When the plan repeats a cluster of the fleet, the copy's name gets a number, as in `prod-us-2`.
fn cluster_name(index: usize) -> String {
    let name = cluster_at(index).name;
    match index / FLEET.len() {
        0 => name.to_owned(),
        round => format!("{name}-{}", round + 1),
    }
}
