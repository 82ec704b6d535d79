//! A disk of a machine. Stored as JSON, so a new field needs a default.

use serde::{Deserialize, Serialize};

/// A disk that lives and dies with its machine. Stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Disk {
    pub device: String,
    /// In its cloud's word. Empty if it is not known.
    pub volume_type: String,
    /// `None` if it is not known, as when a snapshot decides it.
    pub gib: Option<i64>,
    pub iops: i64,
    /// In MiB/s.
    pub throughput: i64,
}
