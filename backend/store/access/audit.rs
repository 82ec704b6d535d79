//! The audit log.

use sqlx::{PgConnection, Result};

use crate::domain::access::actor::{Actor, AuditEntry};

/// Call it in the transaction of the write that it describes.
pub async fn record(
    conn: &mut PgConnection,
    actor: &Actor,
    action: &str,
    subject: &str,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO audit_entries (actor, action, subject) VALUES ($1, $2, $3)",
        actor.name,
        action,
        subject
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Newest first.
pub async fn list(
    conn: &mut PgConnection,
    before: Option<i64>,
    rows: i64,
) -> Result<Vec<AuditEntry>> {
    sqlx::query_as!(
        AuditEntry,
        "SELECT id, at, actor, action, subject FROM audit_entries
         WHERE $1::bigint IS NULL OR id < $1 ORDER BY id DESC LIMIT $2",
        before,
        rows,
    )
    .fetch_all(conn)
    .await
}
