//! Writing what collectors observe.
//!
//! [`writer`] writes a batch of observations in one transaction, under the cluster's lease, and
//! writing a batch twice changes nothing. A [`batch`] gathers the Nodes, events and pods by kind,
//! stores each kind in a few statements, and then has [`derive`](mod@derive) work out the records,
//! causes and cost lines of the machines that they touched.

mod batch;
mod cluster_objects;
mod derive;
mod events;
pub mod evidence;
mod failures;
pub mod future;
pub mod instances;
pub mod left_out;
mod left_out_list;
mod lineage;
mod marks;
mod node_row;
mod objects;
pub mod outdated;
mod pod_rows;
mod pod_specs;
mod pods;
mod pools;
mod records;
mod replacements;
pub mod sharing;
mod surroundings;
mod tenures;
#[cfg(test)]
mod tests;
mod versions;
pub mod watches;
mod writer;

pub use outdated::derive_again;
pub use writer::{Outcome, write};
