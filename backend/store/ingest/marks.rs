//! How far a cluster was known when a batch began.
//!
//! A resource's mark is the instant up to which all of its changes are stored.

use std::collections::HashMap;

use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::clocks::ClockDifference;
use crate::domain::kubernetes::resource::Resource;

#[derive(Default)]
pub struct Marks {
    known_until: HashMap<Resource, Time>,
    /// Whether the API server's clock is behind, so that it dates new objects too early.
    pub is_backdated: bool,
}

impl Marks {
    pub async fn load(conn: &mut PgConnection, cluster: ClusterId) -> Result<Self> {
        let rows = sqlx::query!(
            r#"SELECT resource,
                      coalesce(paused_since, watched_until) AS "known_until!",
                      clock_differences AS "clocks: Json<Vec<ClockDifference>>"
               FROM watches JOIN clusters c ON c.id = cluster_id
               WHERE c.id = $1 AND watched_until IS NOT NULL"#,
            cluster.0,
        )
        .fetch_all(conn)
        .await?;

        let mut marks = Self::default();
        for row in rows {
            marks.known_until.insert(row.resource, row.known_until);
            marks.is_backdated = row.clocks.iter().any(ClockDifference::backdates_objects);
        }
        Ok(marks)
    }

    /// The mark of a resource, or `None` if it has never been listed.
    pub fn known_until(&self, resource: Resource) -> Option<Time> {
        self.known_until.get(&resource).copied()
    }
}
