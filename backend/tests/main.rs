//! Tests of the real program against real parts, in one binary.
//!
//! Those that need more than Postgres are ignored by `cargo test`; `scripts/test` runs them.
#![allow(clippy::unwrap_used, reason = "a helper's failure is its test's failure")]

mod access;
mod api;
mod backup;
mod bills;
mod browser;
mod clients;
mod clouds;
mod cluster;
mod conformance;
mod demo;
mod deploy;
mod grafana;
mod layers;
mod limits;
mod process;
mod support;
mod templates;
