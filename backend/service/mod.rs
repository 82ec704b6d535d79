//! What nodeledger can do, as one small service for each feature. Pages, the API and the command
//! line all call these services.
//!
//! A read takes a [`Scope`](crate::domain::access::scope::Scope). A write takes the
//! [`Actor`](crate::domain::access::actor::Actor), checks the actor's role, and records itself in
//! the audit log in the same transaction.

pub mod access;
pub mod accounts;
pub mod advisories;
pub mod allocation;
pub mod app;
pub mod bills;
pub mod clusters;
pub mod collector;
pub mod config;
pub mod costs;
pub mod demo;
pub mod findings;
pub mod history;
pub mod loops;
pub mod monitoring;
pub mod nodes;
pub mod overview;
pub mod parts;
pub mod plans;
pub mod pools;
pub mod previews;
pub mod prices;
pub mod runtime;
pub mod search;
pub mod series;
pub mod shared;
pub mod templates;
pub mod workloads;
