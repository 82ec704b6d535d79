//! Locking a template.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{self, ClusterId, TemplateId};
use crate::domain::base::time::Time;

/// A template's row, locked until the transaction ends.
pub struct Locked {
    pub id: TemplateId,
    /// 0 for one that was just made.
    pub latest_revision: i32,
    pub archived_at: Option<Time>,
}

/// The template of this name in a cluster, made if there is none. Without a cluster it is always a new one.
pub async fn lock_named(
    conn: &mut PgConnection,
    cluster: Option<ClusterId>,
    kind: &str,
    name: &str,
) -> Result<Locked> {
    sqlx::query_as!(
        Locked,
        "INSERT INTO templates (id, cluster_id, kind, name) VALUES ($1, $2, $3, $4)
         ON CONFLICT (cluster_id, kind, name) DO UPDATE SET name = excluded.name RETURNING id, latest_revision, archived_at",
        ids::fresh::<TemplateId>().0,
        cluster.map(|id| id.0),
        kind,
        name,
    )
    .fetch_one(conn)
    .await
}

pub async fn lock(conn: &mut PgConnection, id: TemplateId) -> Result<Locked> {
    sqlx::query_as!(
        Locked,
        "SELECT id, latest_revision, archived_at FROM templates WHERE id = $1 FOR NO KEY UPDATE",
        id.0
    )
    .fetch_one(conn)
    .await
}
