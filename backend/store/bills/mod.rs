//! Bills, which of their charges count, and matching those to nodes.
//!
//! A bill is one file, and a *delivery* is the files of one export. A *scope* is what one bill says
//! of one sub-account, billing period and currency. A scope counts once its delivery is whole, and
//! until a newer delivery overlaps it.

mod charges;
pub mod deliveries;
mod importing;
pub mod interrupted;
mod listing;
pub mod matching;
#[cfg(test)]
mod tests;

pub use deliveries::forget_replaced;
pub use importing::{Progress, abandon, add, begin, forget_abandoned, sum_up};
pub use listing::{get, list, replaced, replaced_by};
