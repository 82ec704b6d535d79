//! Reads the conditions in an object's status, such as `Ready`.

use serde::Deserialize;

use crate::collect::kubernetes::kinds::lenient::{Text, Timestamp};
use crate::domain::kubernetes::snapshot::Condition;

/// A condition as the API server sends it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RawCondition {
    #[serde(rename = "type")]
    name: Text,
    /// `True`, `False` or `Unknown`.
    status: Text,
    reason: Text,
    message: Text,
    last_transition_time: Timestamp,
}

impl RawCondition {
    /// Makes an entry for a map of conditions by name. Returns `None` if it has no name.
    pub fn into_entry(self) -> Option<(String, Condition)> {
        let name = self.name.short()?;
        let status = self.status.get().unwrap_or_default();
        let condition = Condition {
            holds: status.to_lowercase().parse().ok(),
            reason: self.reason.short(),
            message: self.message.long(),
            since: self.last_transition_time.get(),
        };
        Some((name, condition))
    }
}
