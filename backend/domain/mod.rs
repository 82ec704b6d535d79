//! The rules, with no I/O.
//!
//! Collectors turn what clusters say into [`observation::Observation`]s. Those build up
//! [`node::Object`]s, the objects of one machine give a [`node::Record`], and a record and the
//! [`price`] table give its [`cost`] lines. With the events around it, it gives its [`history`].

pub mod access;
pub mod advisor;
pub mod attention;
pub mod bill;
pub mod bounds;
pub mod classify;
pub mod clocks;
pub mod cluster;
pub mod cost;
pub mod coverage;
pub mod directory;
#[cfg(test)]
pub mod example;
pub mod filter;
pub mod gpu_devices;
pub mod history;
pub mod ids;
pub mod invalid;
pub mod inventory;
pub mod job;
pub mod money;
pub mod node;
pub mod observation;
pub mod page;
pub mod pod;
pub mod pod_times;
pub mod pool;
pub mod price;
pub mod proxies;
pub mod quantity;
#[cfg(test)]
mod released_tests;
pub mod scope;
pub mod search;
pub mod series;
pub mod sight;
pub mod sign_on;
pub mod spelling;
pub mod support;
pub mod table;
pub mod template;
pub mod text;
pub mod time;
mod typed_number;
pub mod unseen;
pub mod version;
mod vocabulary;

pub(crate) use vocabulary::vocabulary;
