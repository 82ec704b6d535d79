//! A disk of a machine, with the facts that its price depends on.

use serde::{Deserialize, Serialize};

/// A disk that is created and deleted with its machine. It is stored as JSON, so a new field needs
/// a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Disk {
    pub device: String,
    /// The type as its cloud names it, such as `gp3`. It is empty if it is not known.
    pub volume_type: String,
    /// The size. It is `None` if it is not known, as when a snapshot decides it.
    pub gib: Option<i64>,
    pub iops: i64,
    /// The throughput in MiB/s.
    pub throughput: i64,
}
