//! The encrypted parts of templates: reading them, sealing what is still in clear, and erasing them.

use std::collections::HashMap;

use serde_json::Value;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{PreviewId, TemplateId};
use crate::domain::templates::live::LiveObject;
use crate::domain::templates::sealing::StoredText;
use crate::domain::templates::view::Template;

/// How many rows are sealed in one transaction.
const BATCH: i64 = 50;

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
        r#"SELECT template_id, number, sealed AS "sealed!" FROM revisions
           WHERE (template_id, number) IN (SELECT * FROM unnest($1::uuid[], $2::int[])) AND sealed IS NOT NULL"#,
        &Vec::from_iter(revisions.iter().map(|revision| revision.template.0)),
        &Vec::from_iter(revisions.iter().map(|revision| revision.number)),
    );
    let rows = rows.fetch_all(conn).await?.into_iter();
    Ok(rows
        .map(|row| {
            (
                RevisionKey {
                    template: row.template_id.into(),
                    number: row.number,
                },
                row.sealed,
            )
        })
        .collect())
}

pub struct RevisionRow {
    pub template: TemplateId,
    pub number: i32,
    pub source: String,
    pub live_manifest: Option<Value>,
    pub is_sealed: bool,
}

/// Some of the revisions that may have secrets in clear, locked until the transaction ends.
pub async fn unscreened_revisions(conn: &mut PgConnection) -> Result<Vec<RevisionRow>> {
    sqlx::query_as!(
        RevisionRow,
        r#"SELECT template_id AS "template: TemplateId", number, source, live_manifest, sealed IS NOT NULL AS "is_sealed!"
           FROM revisions WHERE NOT is_screened ORDER BY template_id, number LIMIT $1 FOR NO KEY UPDATE"#,
        BATCH,
    )
    .fetch_all(conn)
    .await
}

/// Stores a revision's text anew, and its manifest too if one is given.
pub async fn replace_text(
    conn: &mut PgConnection,
    revision: RevisionKey,
    text: &StoredText,
    live_manifest: Option<&Value>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE revisions
         SET source = $3, sealed = $4, withheld = $5, is_screened = $6, live_manifest = coalesce($7, live_manifest)
         WHERE (template_id, number) = ($1, $2)",
        revision.template.0,
        revision.number,
        text.in_clear,
        text.sealed,
        text.withheld.map(|withheld| withheld.as_str()),
        text.is_screened,
        live_manifest,
    )
    .execute(conn)
    .await
    .map(drop)
}

pub struct UnscreenedTemplate {
    pub id: TemplateId,
    pub live: LiveObject,
}

/// Some of the templates whose live object is in clear, locked until the transaction ends.
pub async fn unscreened_templates(conn: &mut PgConnection) -> Result<Vec<UnscreenedTemplate>> {
    sqlx::query_as!(
        UnscreenedTemplate,
        r#"SELECT id, live AS "live!: LiveObject" FROM templates
           WHERE NOT live ? 'sealing' ORDER BY id LIMIT $1 FOR NO KEY UPDATE"#,
        BATCH,
    )
    .fetch_all(conn)
    .await
}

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
    .await
    .map(drop)
}

/// Some of the previews that may have secrets in clear, locked until the transaction ends.
pub async fn unscreened_previews(conn: &mut PgConnection) -> Result<Vec<PreviewId>> {
    sqlx::query_scalar!(
        r#"SELECT id AS "id: PreviewId" FROM previews WHERE NOT is_screened ORDER BY id LIMIT $1 FOR NO KEY UPDATE"#,
        BATCH,
    )
    .fetch_all(conn)
    .await
}

/// The revisions of a template that have secrets, sealed or perhaps in clear.
pub async fn revisions_with_secrets(
    conn: &mut PgConnection,
    id: TemplateId,
) -> Result<Vec<RevisionRow>> {
    sqlx::query_as!(
        RevisionRow,
        r#"SELECT template_id AS "template: TemplateId", number, source, live_manifest, sealed IS NOT NULL AS "is_sealed!"
           FROM revisions WHERE template_id = $1 AND (sealed IS NOT NULL OR NOT is_screened) ORDER BY number FOR NO KEY UPDATE"#,
        id.0,
    )
    .fetch_all(conn)
    .await
}

/// The previews that may have a template's secrets. One that was not valid may lack the steps that tell what it was
/// of. A draft can have been previewed against any cluster, and becomes that cluster's template only by being applied.
pub async fn previews_with_secrets(
    conn: &mut PgConnection,
    template: &Template,
) -> Result<Vec<PreviewId>> {
    sqlx::query_scalar!(
        r#"SELECT id AS "id: PreviewId" FROM previews
           WHERE (sealed IS NOT NULL OR NOT is_screened) AND (cluster_id = $3 OR $3 IS NULL AND outcome IS NULL)
             AND (steps = '[]' OR steps @> jsonb_build_array(jsonb_build_object('kind', $1::text, 'name', $2::text)))
           ORDER BY id FOR NO KEY UPDATE"#,
        template.kind,
        template.name,
        template.cluster_id.map(|id| id.0),
    )
    .fetch_all(conn)
    .await
}
