//! Cost lines and their rollups.
//!
//! Each cluster has a mark, an hour that lies no later than what is known of its nodes. The rollups hold exactly the
//! cost from before the mark, and queries read the rest from the lines. A change of lines adds its difference to the
//! rollups in the same transaction, so they are never stale.

pub mod churn;
mod lines;
pub mod loads;
pub mod node_costs;
mod queries;
mod rollups;
#[cfg(test)]
mod spend_tests;
#[cfg(test)]
mod tests;

pub use lines::{backlog, labels, of_node, queue_all, queue_capped, reprice_some, rewrite, set_labels};
pub use queries::{run_rate, sums};
pub use rollups::{advance_one, forget_hours, rebuild};
