//! Reads the outside world: Kubernetes clusters, clouds, users' files and the sign-in provider.
//!
//! This layer turns what it reads into the types of `domain`, such as observations and price
//! lists. It never touches the database.

pub mod clouds;
pub mod demo;
pub mod fetch;
pub mod kubernetes;
pub mod oidc;
pub mod plans;
pub mod refusal;
