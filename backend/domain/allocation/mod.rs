//! Splits the costs of nodes among the pods that ran on them.

pub mod node_size;
pub mod shares;
pub mod sums;
