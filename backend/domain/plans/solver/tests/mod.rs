//! Tests of the planner through its entry point. The recordings of a running Karpenter are compared
//! in the integration tests.

mod consolidating;
mod drifting;
mod layout;
mod placing;
mod properties;
mod scaling;
mod support;
