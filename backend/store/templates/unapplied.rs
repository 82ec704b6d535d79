//! Saved edits that a cluster does not have.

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
        r#"SELECT unapplied_revision AS "revision!", unapplied_edit AS "edit!: Json<SavedEdit>" FROM templates
           WHERE id = $1 AND unapplied_revision IS NOT NULL"#,
        id.0,
    );
    Ok(row.fetch_optional(conn).await?.map(|row| Unapplied {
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
    .await
    .map(drop)
}

/// Does nothing if another edit has been saved meanwhile.
pub async fn clear_unapplied(conn: &mut PgConnection, id: TemplateId, revision: i32) -> Result<()> {
    sqlx::query!(
        "UPDATE templates SET unapplied_revision = NULL, unapplied_edit = NULL WHERE id = $1 AND unapplied_revision = $2",
        id.0,
        revision,
    )
    .execute(conn)
    .await
    .map(drop)
}
