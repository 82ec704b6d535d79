//! Reading what the planner starts from.

mod nodes;
mod pods;
mod scenario;
#[cfg(test)]
mod tests;

pub use scenario::scenario;
