//! The audit log, which says who changed what.

use sqlx::{PgConnection, Result};

use crate::domain::access::actor::{Actor, AuditEntry};

/// Adds an entry. Call it in the transaction of the write that it describes.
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
    .await?;
    Ok(())
}

/// Lists at most `rows` entries whose id is below `before`, newest first.
pub async fn list(
    conn: &mut PgConnection,
    before: Option<i64>,
    rows: i64,
) -> Result<Vec<AuditEntry>> {
    sqlx::query_as!(
        AuditEntry,
        "SELECT id, at, actor, action, subject
         FROM audit_entries
         WHERE $1::bigint IS NULL OR id < $1
         ORDER BY id DESC
         LIMIT $2",
        before,
        rows,
    )
    .fetch_all(conn)
    .await
}
