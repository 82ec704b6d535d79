//! How revisions have fared.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{NodeId, PreviewId, TemplateId};
use crate::domain::base::time::Time;
use crate::domain::templates::view::{
    FAILED_LAUNCHES, Forecast, ImageChange, LaunchedFrom, RevisionNodes,
};

/// Newest first. With no template, only the live revisions of every watched cluster.
pub async fn nodes_by_revision(
    conn: &mut PgConnection,
    template: Option<TemplateId>,
) -> Result<Vec<(TemplateId, RevisionNodes)>> {
    let rows = sqlx::query!(
        r#"SELECT t.id, link.revision, count(*) AS "launches!",
                  count(*) FILTER (WHERE is_live AND n.billing IS NOT NULL) AS "live!",
                  count(*) FILTER (WHERE n.registered_at IS NOT NULL) AS "joined!",
                  count(*) FILTER (WHERE n.end_kind IN ('launch-failed', 'never-registered')
                                      OR n.registered_at IS NULL AND n.trouble = 'stuck' AND n.trouble_at <= now()) AS "failed!"
           FROM templates t
           JOIN node_templates link ON (link.cluster_id, link.kind, link.name) = (t.cluster_id, t.kind, t.name)
           JOIN nodes n ON n.id = link.node_id
           WHERE t.id = $1 OR $1 IS NULL AND link.revision = t.live_revision
                 AND t.cluster_id IN (SELECT id FROM clusters WHERE archived_at IS NULL)
                 AND NOT EXISTS (
                     SELECT FROM node_templates other JOIN nodes ON nodes.id = other.node_id
                     WHERE (other.cluster_id, other.kind, other.name, other.revision) = (t.cluster_id, t.kind, t.name, t.live_revision)
                       AND registered_at IS NOT NULL)
           GROUP BY 1, 2 ORDER BY 2 DESC NULLS LAST"#,
        template.map(|id| id.0),
    );
    let revisions = rows.fetch_all(conn).await?.into_iter().map(|row| {
        let flagged = row.revision.is_some() && row.joined == 0 && row.failed >= FAILED_LAUNCHES;
        (
            row.id,
            RevisionNodes {
                revision: row.revision,
                launches: row.launches,
                failed_launches: row.failed,
                live_nodes: row.live,
                flagged,
            },
        )
    });
    Ok(revisions.collect())
}

/// The latest revision that was live before the present one, and differs from it.
pub async fn rollback_to(conn: &mut PgConnection, template: TemplateId) -> Result<Option<i32>> {
    sqlx::query_scalar!(
        "SELECT max(number) FROM templates t JOIN revisions ON template_id = t.id
         WHERE t.id = $1 AND number < live_revision AND live_manifest <> live -> 'manifest'",
        template.0,
    )
    .fetch_one(conn)
    .await
}

/// Of a preview that was applied, or else of the last one that changed a template.
pub async fn forecast(
    conn: &mut PgConnection,
    preview: Option<PreviewId>,
    template: Option<TemplateId>,
) -> Result<Option<Forecast>> {
    let preview = preview.map(|id| id.0);
    let template = template.map(|id| id.0);
    sqlx::query_file_as!(
        Forecast,
        "backend/store/templates/sql/rollout_forecast.sql",
        preview,
        template
    )
    .fetch_optional(conn)
    .await
}

/// Newest first: those of one template, or those of every watched cluster since a time.
pub async fn image_changes(
    conn: &mut PgConnection,
    template: Option<TemplateId>,
    since: Time,
) -> Result<Vec<(TemplateId, ImageChange)>> {
    let rows = sqlx::query!(
        r#"SELECT t.id, at, revision, old_images, new_images
           FROM image_changes JOIN templates t ON t.id = template_id JOIN clusters c ON c.id = t.cluster_id
           WHERE at >= $2 AND (t.id = $1 OR $1 IS NULL AND c.archived_at IS NULL AND revision = t.live_revision) ORDER BY at DESC LIMIT 20"#,
        template.map(|id| id.0),
        since,
    );
    let changes = rows.fetch_all(conn).await?.into_iter();
    Ok(changes
        .map(|row| {
            (
                row.id,
                ImageChange {
                    at: row.at,
                    revision: row.revision,
                    old_images: row.old_images,
                    new_images: row.new_images,
                },
            )
        })
        .collect())
}

pub async fn of_node(conn: &mut PgConnection, node: NodeId) -> Result<Vec<LaunchedFrom>> {
    sqlx::query_as!(
        LaunchedFrom,
        r#"SELECT t.id AS template_id, t.kind, t.name, link.revision
           FROM node_templates link JOIN templates t USING (cluster_id, kind, name) WHERE node_id = $1 ORDER BY t.kind DESC"#,
        node.0,
    )
    .fetch_all(conn)
    .await
}
