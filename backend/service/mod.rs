//! Operations and background jobs, shared by the pages, the API and the command line.
//!
//! A write takes the [`Actor`](crate::domain::access::Actor) and records it in the audit log, in the
//! same transaction. Whether that actor's role allows it is checked in `http`.

pub mod access;
pub mod accounts;
pub mod advisories;
pub mod app;
pub mod bills;
pub mod clusters;
pub mod collector;
pub mod config;
pub mod costs;
pub mod demo;
pub mod history;
pub mod nodes;
pub mod previews;
pub mod prices;
pub mod runtime;
pub mod series;
pub mod shared;
pub mod templates;
