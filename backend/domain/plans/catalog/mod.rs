//! The instance types that Karpenter can launch in one region, and what their nodes would be like.
//!
//! A [`MachineCatalog`] comes from a [`file`](mod@file), or from the prices of a [`region`]. A
//! pool's [`class`] then decides each type's labels, its zones and its [`size`].

mod accelerators;
mod aws;
mod azure;
mod class;
mod file;
mod hardware;
mod machine_catalog;
mod offerings;
pub mod region;
mod size;
#[cfg(test)]
mod tests;

pub use machine_catalog::MachineCatalog;
