//! Marks the answers about a cluster whose nodes cannot be seen now, so that old figures are not
//! taken for current ones.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::base::ids::ClusterId;

/// The cluster is unreachable or archived, or its Nodes cannot be read. The fields beside this one
/// are as they were last seen.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Unseen {
    /// Null if its nodes have never been read.
    pub last_seen_at: Option<DateTime<Utc>>,
    pub archived: bool,
}

/// A cluster whose nodes cannot be seen now.
pub struct UnseenCluster {
    pub id: ClusterId,
    pub name: String,
    pub unseen: Unseen,
}
