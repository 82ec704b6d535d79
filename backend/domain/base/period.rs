//! A span of time within a machine's life. Stored as JSON, so a new field needs a default.

use serde::{Deserialize, Serialize};

use crate::domain::base::time::Time;

/// Stored as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    pub from: Time,
    pub to: Time,
}
