//! nodeledger keeps the nodes, cost and provisioning history of Kubernetes fleets in Postgres, and serves
//! them to browsers and REST clients.
//!
//! The program is the product: its flags and routes are the stable interface, and this library only starts it.

mod cli;
mod collect;
mod domain;
mod http;
mod service;
mod store;

pub use cli::run;
