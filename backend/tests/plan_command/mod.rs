//! Tests of `nodeledger plan`.

mod bad_input;
mod formats;
mod region;
mod remote;
mod replicas;
mod report;
mod scheduler;
pub mod setup;
