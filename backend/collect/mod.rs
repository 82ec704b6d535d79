//! Turning the outside world into observations and prices. Nothing here touches the database.

pub mod aws;
pub mod cluster;
pub mod demo;
mod fetch;

pub use fetch::{Fetcher, join};
