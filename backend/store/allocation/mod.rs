//! Reads what the costs of nodes are split by.

pub mod loads;
