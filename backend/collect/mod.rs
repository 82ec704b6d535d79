//! Turning the outside world into observations and prices. Nothing here touches the database.

pub mod aws;
pub mod azure;
pub mod cloud;
pub mod cluster;
pub mod demo;
pub mod digitalocean;
mod fetch;
pub mod google;
pub mod oidc;
mod refusal;

pub use fetch::{Fetcher, join};
