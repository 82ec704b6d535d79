//! A span of time within a machine's life, in the form in which it is stored.

use serde::{Deserialize, Serialize};

use crate::domain::base::time::Time;

/// A span of time, such as one in which a machine was stopped. It is stored as JSON, so a new
/// field needs a default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    pub from: Time,
    pub to: Time,
}
