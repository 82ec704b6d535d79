//! Reads what a plan starts from, when that is not a cluster.

pub mod files;
mod helm;
mod kinds;
mod schemas;
mod tally;
mod templates;
mod workloads;
