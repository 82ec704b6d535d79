//! The inside of the planner. It has three parts, and each uses only those before it:
//!
//! 1. [`model`] reads a scenario once, and turns its texts into numbers and bit sets.
//! 2. [`placing`] puts one batch of pods on nodes and on new claims.
//! 3. [`removing`] replaces and consolidates nodes, by trying a batch for each removal.
//!
//! A [`run`] holds the cluster between batches, and [`report`] words where it ended.

pub mod model;
mod notes;
pub mod placing;
pub mod removing;
pub mod report;
pub mod run;
#[cfg(test)]
mod tests;
