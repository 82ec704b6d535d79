//! Reading and replacing the secrets of templates.
//!
//! A text is sealed if it is stored encrypted, beside a copy in clear that lacks its secrets. A row
//! is unscreened if its secrets, should it have any, may still be in clear.

use std::collections::HashMap;

use serde_json::Value;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{PreviewId, TemplateId};
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::sealing::StoredText;
use crate::domain::templates::view::{Template, Withheld};
use crate::store::postgres::columns::column;

/// How many rows are sealed in one transaction.
const ROWS_PER_BATCH: i64 = 50;

/// Names one revision of one template.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RevisionKey {
    pub template: TemplateId,
    pub number: i32,
}

/// The encrypted texts of those of the revisions that have one.
pub async fn sealed_texts(
    conn: &mut PgConnection,
    revisions: &[RevisionKey],
) -> Result<HashMap<RevisionKey, Vec<u8>>> {
    if revisions.is_empty() {
        return Ok(HashMap::new());
    }
    let rows = sqlx::query!(
        r#"SELECT template_id AS "template: TemplateId", number, sealed AS "sealed!"
           FROM revisions
           WHERE (template_id, number) IN (SELECT * FROM unnest($1::uuid[], $2::int[]))
             AND sealed IS NOT NULL"#,
        &column(revisions, |revision| revision.template.0),
        &column(revisions, |revision| revision.number),
    )
    .fetch_all(conn)
    .await?;

    let mut texts = HashMap::new();
    for row in rows {
        let revision = RevisionKey {
            template: row.template,
            number: row.number,
        };
        texts.insert(revision, row.sealed);
    }
    Ok(texts)
}

/// The parts of a revision that can hold secrets.
pub struct RevisionRow {
    pub template: TemplateId,
    pub number: i32,
    pub source: String,
    pub live_manifest: Option<Value>,
    pub is_sealed: bool,
}

/// A batch of the revisions that may have secrets in clear, locked until the transaction ends.
pub async fn unscreened_revisions(conn: &mut PgConnection) -> Result<Vec<RevisionRow>> {
    sqlx::query_as!(
        RevisionRow,
        r#"SELECT template_id AS "template: TemplateId", number, source, live_manifest,
                  sealed IS NOT NULL AS "is_sealed!"
           FROM revisions
           WHERE NOT is_screened
           ORDER BY template_id, number
           LIMIT $1
           FOR NO KEY UPDATE"#,
        ROWS_PER_BATCH,
    )
    .fetch_all(conn)
    .await
}

/// Replaces a revision's text, and its manifest too if one is given.
pub async fn replace_text(
    conn: &mut PgConnection,
    revision: RevisionKey,
    text: &StoredText,
    live_manifest: Option<&Value>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE revisions
         SET source = $3, sealed = $4, withheld = $5, is_screened = $6,
             live_manifest = coalesce($7, live_manifest)
         WHERE (template_id, number) = ($1, $2)",
        revision.template.0,
        revision.number,
        text.in_clear,
        text.sealed,
        text.withheld.map(Withheld::as_str),
        text.is_screened,
        live_manifest,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// A template whose live object is in clear.
pub struct UnscreenedTemplate {
    pub id: TemplateId,
    pub live: LiveObject,
}

/// A batch of the templates whose live object is in clear, locked until the transaction ends.
pub async fn unscreened_templates(conn: &mut PgConnection) -> Result<Vec<UnscreenedTemplate>> {
    sqlx::query_as!(
        UnscreenedTemplate,
        r#"SELECT id, live AS "live!: LiveObject"
           FROM templates
           WHERE NOT live ? 'sealing'
           ORDER BY id
           LIMIT $1
           FOR NO KEY UPDATE"#,
        ROWS_PER_BATCH,
    )
    .fetch_all(conn)
    .await
}

/// Replaces a template's live object, and leaves its revisions as they are.
pub async fn replace_live(
    conn: &mut PgConnection,
    id: TemplateId,
    live: &LiveObject,
) -> Result<()> {
    sqlx::query!(
        "UPDATE templates SET live = $2 WHERE id = $1",
        id.0,
        Json(live) as _
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// A batch of the previews that may have secrets in clear, locked until the transaction ends.
pub async fn unscreened_previews(conn: &mut PgConnection) -> Result<Vec<PreviewId>> {
    sqlx::query_scalar!(
        r#"SELECT id AS "id: PreviewId"
           FROM previews
           WHERE NOT is_screened
           ORDER BY id
           LIMIT $1
           FOR NO KEY UPDATE"#,
        ROWS_PER_BATCH,
    )
    .fetch_all(conn)
    .await
}

/// A template's revisions that are sealed or unscreened, locked until the transaction ends.
pub async fn revisions_with_secrets(
    conn: &mut PgConnection,
    id: TemplateId,
) -> Result<Vec<RevisionRow>> {
    sqlx::query_as!(
        RevisionRow,
        r#"SELECT template_id AS "template: TemplateId", number, source, live_manifest,
                  sealed IS NOT NULL AS "is_sealed!"
           FROM revisions
           WHERE template_id = $1 AND (sealed IS NOT NULL OR NOT is_screened)
           ORDER BY number
           FOR NO KEY UPDATE"#,
        id.0,
    )
    .fetch_all(conn)
    .await
}

/// The previews that may hold a template's secrets, locked until the transaction ends.
pub async fn previews_with_secrets(
    conn: &mut PgConnection,
    template: &Template,
) -> Result<Vec<PreviewId>> {
    sqlx::query_file_scalar!(
        "backend/store/templates/sql/previews_with_secrets.sql",
        template.kind,
        template.name,
        template.cluster_id.map(|id| id.0),
    )
    .fetch_all(conn)
    .await
}
