//! The rules, with no I/O.
//!
//! Collectors turn what clusters say into [`observation::Observation`]s. Those build up
//! [`node::Object`]s, the objects of one machine give a [`node::Record`], and a record and the
//! [`price`] table give its [`cost`] lines. With the events around it, it gives its [`history`].

pub mod access;
pub mod accounts;
pub mod advisories;
pub mod base;
pub mod bills;
pub mod clusters;
pub mod costs;
#[cfg(test)]
pub mod example;
pub mod history;
pub mod kubernetes;
pub mod manifests;
pub mod nodes;
pub mod observations;
pub mod overview;
pub mod pools;
pub mod previews;
pub mod prices;
pub mod records;
#[cfg(test)]
mod released_tests;
pub mod scheduling;
pub mod series;
pub mod templates;
