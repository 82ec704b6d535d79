//! Removes nodes as Karpenter's disruption controller does: for [`drift`], and by
//! [`consolidation`].
//!
//! Each removal is first tried as a batch of the nodes' pods, on the cluster without those nodes.

mod candidates;
pub mod consolidation;
pub mod drift;
mod holds;
mod pricing;
