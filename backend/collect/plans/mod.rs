//! Reads what a plan starts from, when that is not a cluster.

pub mod files;
mod helm;
mod kinds;
pub mod region_catalog;
mod schemas;
mod tally;
mod templates;
mod workloads;
