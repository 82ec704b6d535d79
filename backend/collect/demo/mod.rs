//! Simulates a fleet of clusters for `nodeledger demo`.
//!
//! `fleet` describes the clusters and their pools. Each pool has `slot`s, and a slot draws one
//! machine's `life` after another at random. `script` turns a life into what a collector would see
//! of it, `world` puts all that in order of time, and `simulation` plays it to the real writer.
//!
//! The fleet is a function of its seed and the clock, so after a restart it goes on where it
//! stopped. That holds only while `slot` draws its random numbers in the same order.

pub mod bill;
pub mod budgets;
pub mod catalog;
pub mod cluster_objects;
pub mod files;
pub mod fleet;
pub mod life;
pub mod objects;
pub mod plan;
pub mod pod_specs;
pub mod prices;
pub mod recorder;
pub mod script;
pub mod sighting;
pub mod simulation;
pub mod slot;
pub mod templates;
pub mod tenants;
pub mod waiting;
pub mod workloads;
mod world;
