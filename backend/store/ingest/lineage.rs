//! Linking nodes to the revisions that they were launched from.

use serde_json::{Value, json};
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, ObjectId, TemplateId};
use crate::domain::base::text::clean;
use crate::domain::history::explain::Explanation;
use crate::domain::records::record::NodeRecord;
use crate::domain::templates::lineage::{Legacy, Link, LiveRevision};

/// No object has a longer name, but a claim may refer to one, and that would be too long for an index.
const LONGEST_NAME: usize = 253;

/// Oldest first.
pub async fn revisions(conn: &mut PgConnection, cluster: ClusterId) -> Result<Vec<LiveRevision>> {
    sqlx::query_as!(
        LiveRevision,
        r#"SELECT number, kind, name, live_at AS "live_at!", legacy AS "legacy!: Legacy"
           FROM templates t JOIN revisions ON template_id = t.id WHERE cluster_id = $1 AND live_at IS NOT NULL ORDER BY number"#,
        cluster.0,
    )
    .fetch_all(conn)
    .await
}

pub async fn link(
    conn: &mut PgConnection,
    cluster: ClusterId,
    derived: &[(NodeRecord, Explanation)],
    links: &[Vec<Link<'_>>],
) -> Result<()> {
    let rows = derived.iter().zip(links).flat_map(|((record, _), links)| {
        links.iter().map(move |(template, revision)| {
            json!({
                "node_id": record.id, "cluster_id": cluster,
                "kind": clean(&template.kind, LONGEST_NAME), "name": clean(&template.name, LONGEST_NAME),
                "revision": revision.map(|revision| revision.number), "is_live": record.ended_at.is_none(),
            })
        })
    });
    let rows = Value::from_iter(rows);
    sqlx::query!("INSERT INTO node_templates SELECT * FROM jsonb_populate_recordset(NULL::node_templates, $1) ON CONFLICT DO NOTHING", rows)
        .execute(conn)
        .await
        .map(drop)
}

/// The nodes that may have been launched from a template's live revision, and are not linked to it.
pub async fn unlinked(conn: &mut PgConnection, template: TemplateId) -> Result<Vec<ObjectId>> {
    sqlx::query_scalar!(
        r#"SELECT n.id AS "id: ObjectId" FROM templates t
           JOIN revisions r ON (r.template_id, r.number) = (t.id, t.live_revision)
           JOIN node_templates link ON (link.cluster_id, link.kind, link.name) = (t.cluster_id, t.kind, t.name)
           JOIN nodes n ON n.id = link.node_id
           WHERE t.id = $1 AND link.revision IS DISTINCT FROM r.number
             AND (link.is_live AND link.revision IS NULL OR n.started_at >= r.live_at)"#,
        template.0,
    )
    .fetch_all(conn)
    .await
}
