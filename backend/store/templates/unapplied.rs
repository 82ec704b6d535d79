//! Keeping each template's last saved edit, until its cluster has that edit's changes.

use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::TemplateId;
use crate::domain::templates::overtaken::SavedEdit;

/// A saved edit whose changes the cluster does not have.
pub struct Unapplied {
    pub revision: i32,
    pub edit: SavedEdit,
}

pub async fn unapplied(conn: &mut PgConnection, id: TemplateId) -> Result<Option<Unapplied>> {
    let row = sqlx::query!(
        r#"SELECT unapplied_revision AS "revision!", unapplied_edit AS "edit!: Json<SavedEdit>"
           FROM templates
           WHERE id = $1 AND unapplied_revision IS NOT NULL"#,
        id.0,
    )
    .fetch_optional(conn)
    .await?;

    Ok(row.map(|row| Unapplied {
        revision: row.revision,
        edit: row.edit.0,
    }))
}

pub async fn set_unapplied(
    conn: &mut PgConnection,
    id: TemplateId,
    revision: i32,
    edit: &SavedEdit,
) -> Result<()> {
    sqlx::query!(
        "UPDATE templates SET unapplied_revision = $2, unapplied_edit = $3 WHERE id = $1",
        id.0,
        revision,
        Json(edit) as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Forgets the edit of this revision. If another edit has been saved meanwhile, that one stays.
pub async fn clear_unapplied(conn: &mut PgConnection, id: TemplateId, revision: i32) -> Result<()> {
    sqlx::query!(
        "UPDATE templates SET unapplied_revision = NULL, unapplied_edit = NULL
         WHERE id = $1 AND unapplied_revision = $2",
        id.0,
        revision,
    )
    .execute(conn)
    .await?;
    Ok(())
}
