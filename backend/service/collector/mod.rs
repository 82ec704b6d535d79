//! Collecting from clusters. Each cluster has one collector, which is a reader and a writer with a
//! queue between them, in the process that holds the cluster's lease.

pub mod backlog;
pub mod collectors;
pub mod derivation;
pub mod reader;
pub mod sharing;
pub mod timekeeper;
pub mod writer;
