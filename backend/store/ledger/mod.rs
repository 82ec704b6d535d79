//! Cost lines and their rollups.
//!
//! Each cluster has a mark, an hour that lies no later than what is known of its nodes. The rollups hold exactly the
//! cost from before the mark, and queries read the rest from the lines. A change of lines adds its difference to the
//! rollups in the same transaction, so they are never stale.

mod billed;
pub mod churn;
mod fees;
mod labels;
mod lines;
pub mod loads;
pub mod node_costs;
mod outlooks;
mod pricing;
mod queries;
mod queue;
#[cfg(test)]
mod queue_tests;
mod rollups;
#[cfg(test)]
mod spend_tests;
#[cfg(test)]
mod tests;

pub use billed::compared_sums;
pub use labels::{labels, set_labels};
pub use lines::{of_node, rewrite};
pub use outlooks::outlooks;
pub(super) use pricing::{PriceData, off_runtime};
pub use queries::sums;
pub use queue::{backlog, queue_capped, queue_one, reprice_some};
pub use rollups::{advance_one, forget_hours, rebuild};
