//! Plans for live clusters.

mod catalog;
pub mod scenario;
pub mod service;
