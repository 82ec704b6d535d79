//! Tests of the real program against real parts, in one binary.
//!
//! A test that needs more than Postgres says what in its `#[ignore]`. `scripts/test` runs it where
//! those needs are met.
#![allow(
    clippy::unwrap_used,
    reason = "a helper's failure is its test's failure"
)]

mod access;
mod allocation;
mod api;
mod backup;
mod bills;
mod browser;
mod clients;
mod clouds;
mod cluster;
mod conformance;
mod database;
mod demo;
mod demo_start;
mod demo_story;
mod deploy;
mod figures;
mod files;
mod findings;
mod grafana;
mod limits;
mod live_plans;
mod pages;
mod plan_command;
mod prices;
mod process;
mod released;
mod runtime;
mod sign_on;
mod structure;
mod support;
mod template_safety;
mod templates;
mod tls;
mod tokens;
mod workloads;
