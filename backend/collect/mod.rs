//! Turning the outside world into observations and prices. Nothing here touches the database.

pub mod clouds;
pub mod demo;
pub mod fetch;
pub mod kubernetes;
pub mod oidc;
pub mod refusal;
