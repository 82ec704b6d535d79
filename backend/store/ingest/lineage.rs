//! Linking nodes to the revisions of the templates that they were launched from.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, NodeId, ObjectId, TemplateId};
use crate::domain::base::text::clean;
use crate::domain::state::derive::DerivedNode;
use crate::domain::templates::lineage::{Legacy, LiveRevision};
use crate::store::postgres::columns::column;

/// No object has a longer name. A claim may still refer to one, which would not fit in an index.
const LONGEST_NAME: usize = 253;

/// The revisions of a cluster's templates that have been in effect, oldest first.
pub async fn revisions(conn: &mut PgConnection, cluster: ClusterId) -> Result<Vec<LiveRevision>> {
    sqlx::query_as!(
        LiveRevision,
        r#"SELECT number, kind, name, live_at AS "live_at!", legacy AS "legacy!: Legacy"
           FROM templates t JOIN revisions ON template_id = t.id
           WHERE cluster_id = $1 AND live_at IS NOT NULL
           ORDER BY number"#,
        cluster.0,
    )
    .fetch_all(conn)
    .await
}

struct LinkRow {
    node: NodeId,
    kind: String,
    name: String,
    revision: Option<i32>,
    is_live: bool,
}

/// Stores the nodes' links to their templates. The old links were deleted with the old records.
pub async fn link(
    conn: &mut PgConnection,
    cluster: ClusterId,
    nodes: &[DerivedNode],
) -> Result<()> {
    let mut rows = Vec::new();
    for node in nodes {
        for link in &node.templates {
            rows.push(LinkRow {
                node: node.record.id,
                kind: clean(&link.template.kind, LONGEST_NAME),
                name: clean(&link.template.name, LONGEST_NAME),
                revision: link.revision,
                is_live: node.record.ended_at.is_none(),
            });
        }
    }

    sqlx::query!(
        "INSERT INTO node_templates (cluster_id, node_id, kind, name, revision, is_live)
         SELECT $1::uuid, link.*
         FROM unnest($2::uuid[], $3::text[], $4::text[], $5::int[], $6::bool[]) AS link
         ON CONFLICT DO NOTHING",
        cluster.0,
        &column(&rows, |row| row.node.0),
        &column(&rows, |row| row.kind.as_str()) as &[&str],
        &column(&rows, |row| row.name.as_str()) as &[&str],
        &column(&rows, |row| row.revision) as &[Option<i32>],
        &column(&rows, |row| row.is_live),
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// The nodes that may have been launched from a template's live revision, and are not linked to it.
pub async fn unlinked_nodes(
    conn: &mut PgConnection,
    template: TemplateId,
) -> Result<Vec<ObjectId>> {
    sqlx::query_file_scalar!("backend/store/ingest/sql/unlinked_nodes.sql", template.0)
        .fetch_all(conn)
        .await
}
