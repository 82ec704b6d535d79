//! nodeledger keeps the nodes, cost and provisioning history of Kubernetes fleets in Postgres, and
//! serves them to browsers and REST clients.
//!
//! The program is the product: its flags and routes are the stable interface, and this library only
//! starts it.
#![cfg_attr(
    not(feature = "server"),
    allow(unused, reason = "only the server calls most of the rules")
)]

#[cfg(feature = "server")]
mod cli;
#[cfg(feature = "server")]
mod collect;
mod domain;
#[cfg(all(test, feature = "server"))]
mod error_codes;
#[cfg(feature = "server")]
mod http;
#[cfg(test)]
#[cfg(feature = "server")]
mod offline_tests;
#[cfg(feature = "server")]
mod service;
#[cfg(feature = "server")]
mod store;

#[cfg(feature = "server")]
pub use cli::run;
