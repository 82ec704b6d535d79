//! The size of the demo's fleet.

use crate::collect::demo::fleet::FLEET;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub clusters: usize,
    /// About how many nodes are alive at a time, in all clusters together.
    pub nodes: usize,
    pub days: u16,
    pub seed: u64,
}

impl Plan {
    pub fn cluster_names(&self) -> Vec<String> {
        let name = |index: usize| match (FLEET[index % FLEET.len()].name, index / FLEET.len()) {
            (name, 0) => name.to_owned(),
            (name, round) => format!("{name}-{}", round + 1),
        };
        (0..self.clusters).map(name).collect()
    }
}
