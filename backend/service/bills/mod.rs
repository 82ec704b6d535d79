//! Importing bills, and holding them against the estimate.

pub mod error;
pub mod gzip;
pub mod import;
pub mod lookup;
pub mod reading;
pub mod service;
