//! The background work that sums costs by pod, and the rules that name workloads.

pub mod rules;
pub mod upkeep;
