//! Locking a template, so that its revisions are added one at a time.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{self, ClusterId, TemplateId};
use crate::domain::base::time::Time;

/// A template's row, locked until the transaction ends.
pub struct Locked {
    pub id: TemplateId,
    /// This is 0 for a template that was just made.
    pub latest_revision: i32,
    pub archived_at: Option<Time>,
}

/// Locks a cluster's template of this kind and name, and makes it if there is none. Without a
/// cluster it always makes a new draft.
pub async fn lock_named(
    conn: &mut PgConnection,
    cluster: Option<ClusterId>,
    kind: &str,
    name: &str,
) -> Result<Locked> {
    // The update changes nothing. It is there to lock and return the row that exists.
    sqlx::query_as!(
        Locked,
        "INSERT INTO templates (id, cluster_id, kind, name) VALUES ($1, $2, $3, $4)
         ON CONFLICT (cluster_id, kind, name) DO UPDATE SET name = excluded.name
         RETURNING id, latest_revision, archived_at",
        ids::fresh::<TemplateId>().0,
        cluster.map(|id| id.0),
        kind,
        name,
    )
    .fetch_one(conn)
    .await
}

/// Locks a template that is known to exist.
pub async fn lock(conn: &mut PgConnection, id: TemplateId) -> Result<Locked> {
    sqlx::query_as!(
        Locked,
        "SELECT id, latest_revision, archived_at FROM templates WHERE id = $1 FOR NO KEY UPDATE",
        id.0
    )
    .fetch_one(conn)
    .await
}
