//! Reading pods. `ingest` writes them.

use super::{Conn, Result, containing, selection::Places};
use crate::domain::{
    history::EndCause,
    ids::{NodeId, ObjectId},
    pod::{PodFilter, PodRun},
    search,
    time::Time,
};

/// Newest first.
pub async fn list(
    conn: &mut Conn,
    filter: &PodFilter,
    places: &Places,
    after: Option<(Time, ObjectId)>,
    rows: i64,
) -> Result<Vec<PodRun>> {
    let words = filter.q.as_deref().map(search::pod_words);
    let (namespace, name) = words.and_then(|words| words.split_once('/')).unzip();
    let namespaces = filter.namespace.as_deref().or(namespace).map(search::alternatives);
    let workloads = filter.workload.as_deref().map(search::alternatives);
    sqlx::query_as!(
        PodRun,
        r#"SELECT p.id, c.name AS cluster, namespace, p.name, workload, p.cpu_millis, p.memory_bytes, p.gpus, p.created_at,
                  scheduled_at, p.ended_at, disruption, node_name AS node, n.id AS "node_id?: NodeId",
                  n.end_cause AS "node_end_cause?: EndCause", ended_with(p, n.removed_at) AS "ended_with_node!"
           FROM pods p JOIN clusters c ON c.id = p.cluster_id
           LEFT JOIN objects o ON o.id = object_id LEFT JOIN nodes n ON n.id = o.node_id
           WHERE ($1::uuid IS NULL OR p.cluster_id = $1) AND ($2::text IS NULL OR p.name LIKE $2)
             AND ($3::text[] IS NULL OR namespace = ANY($3)) AND ($4::text[] IS NULL OR workload = ANY($4))
             AND ($5::uuid IS NULL OR o.node_id = (SELECT node_id FROM objects WHERE id = $5))
             AND ($6::boolean IS NULL OR (p.ended_at IS NULL OR ended_with(p, n.removed_at)) = $6)
             AND ($7::timestamptz IS NULL OR coalesce(p.ended_at, 'infinity') >= $7) AND ($8::timestamptz IS NULL OR p.created_at < $8)
             AND ($9::timestamptz IS NULL OR (p.created_at, p.id) < ($9, $10))
             AND ($12::uuid[] IS NULL OR n.pool_id = ANY($12))
           ORDER BY p.created_at DESC, p.id DESC LIMIT $11"#,
        places.cluster.map(|id| id.0),
        name.or(words).map(|name| containing(name).split_off(1)),
        namespaces.as_deref(),
        workloads.as_deref(),
        filter.node.map(|id| id.0),
        filter.last_on_node,
        filter.from,
        filter.to,
        after.map(|(at, _)| at),
        after.map(|(_, id)| id.0),
        rows,
        places.pool_ids() as _,
    )
    .fetch_all(conn)
    .await
}
