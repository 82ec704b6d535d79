//! Changing a template without adding a revision: its name, its archiving and its pending apply.

use serde_json::Value;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::TemplateId;

pub async fn rename(conn: &mut PgConnection, id: TemplateId, name: &str) -> Result<()> {
    sqlx::query!("UPDATE templates SET name = $2 WHERE id = $1", id.0, name)
        .execute(conn)
        .await?;
    Ok(())
}

pub async fn set_archived(
    conn: &mut PgConnection,
    id: TemplateId,
    is_archived: bool,
) -> Result<()> {
    sqlx::query!(
        "UPDATE templates
         SET archived_at = CASE WHEN $2 THEN date_trunc('second', now()) END
         WHERE id = $1",
        id.0,
        is_archived
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes which revision is about to be applied, and the manifest that the cluster will then have.
/// A sighting of that manifest makes this revision live, and adds no second one.
pub async fn set_pending(
    conn: &mut PgConnection,
    id: TemplateId,
    revision: i32,
    manifest: &Value,
) -> Result<()> {
    sqlx::query!(
        "UPDATE templates SET pending_revision = $2, pending_manifest = $3 WHERE id = $1",
        id.0,
        revision,
        manifest
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes that no apply is under way.
pub async fn clear_pending(conn: &mut PgConnection, id: TemplateId) -> Result<()> {
    sqlx::query!(
        "UPDATE templates SET pending_revision = NULL, pending_manifest = NULL WHERE id = $1",
        id.0
    )
    .execute(conn)
    .await?;
    Ok(())
}
