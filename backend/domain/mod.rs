//! The rules and types of nodeledger. Nothing here talks to a network or a database.
//!
//! Collectors turn what clusters say into [`observations`]. Those build up one object for each
//! Node, claim or instance, and the objects of one machine give its record ([`records`]). A record
//! and the [`prices`] give the machine's [`costs`]. A record and the events around it give its
//! [`history`]. A cluster's [`state`] joins these steps for one instant.
//!
//! Each folder is one feature, and imports only from the features before it in this order:
//! [`base`], [`kubernetes`], [`prices`], [`costs`], [`allocation`], [`records`], [`history`],
//! [`bills`], [`manifests`], [`scheduling`], [`templates`], [`plans`], [`previews`],
//! [`advisories`], [`observations`], [`state`], [`accounts`], [`nodes`], [`workloads`], [`pools`],
//! [`clusters`], [`findings`], [`overview`], [`search`], [`series`], [`access`].

pub mod access;
pub mod accounts;
pub mod advisories;
pub mod allocation;
pub mod base;
pub mod bills;
pub mod clusters;
pub mod costs;
#[cfg(test)]
pub mod example;
pub mod findings;
pub mod history;
pub mod kubernetes;
pub mod manifests;
pub mod nodes;
pub mod observations;
pub mod overview;
pub mod plans;
pub mod pools;
pub mod previews;
pub mod prices;
pub mod records;
#[cfg(test)]
mod released_tests;
pub mod scheduling;
pub mod search;
pub mod series;
pub mod state;
pub mod templates;
pub mod workloads;
