//! Places one batch of pods, as Karpenter's scheduler does.
//!
//! A [`batch`] tries each pod on the [`cluster`]'s nodes, then on the [`claim`]s that it has
//! planned so far, and then on a new claim. [`launch`] turns a claim into a machine, and
//! [`explain`] says why a pod found no place.

pub mod allowance;
pub mod batch;
pub mod census;
pub mod claim;
pub mod cluster;
pub mod explain;
pub mod launch;
pub mod limits;
pub mod node;
pub mod open_claims;
pub mod prospects;
pub mod seeker;
pub mod topology;
