//! Reading pods. `ingest` writes them.

use serde_json::json;
use sqlx::{PgConnection, Result};

use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::ids::{NodeId, ObjectId};
use crate::domain::base::search;
use crate::domain::base::time::Time;
use crate::domain::history::cause::EndCause;
use crate::domain::nodes::pods::{PodFilter, PodRun};
use crate::store::nodes::selection::{Selection, query_matching};
use crate::store::postgres::patterns::containing;

/// Newest first.
pub async fn list(
    conn: &mut PgConnection,
    filter: &PodFilter,
    places: &ClustersAndPools,
    after: Option<(Time, ObjectId)>,
    rows: i64,
) -> Result<Vec<PodRun>> {
    let words = filter.q.as_deref().map(search::pod_words);
    let (namespace, name) = words.and_then(|words| words.split_once('/')).unzip();
    let namespaces = if filter.namespace.is_set() {
        filter.namespace.clone()
    } else {
        AnyOf::of_texts(namespace)
    };
    let of_nodes = filter.of_nodes();
    let is_by_node = of_nodes.is_some();
    let selection = Selection {
        filter: of_nodes.unwrap_or_default(),
        places: places.clone(),
    };
    query_matching!(
        as PodRun,
        selection,
        r#"SELECT p.id, c.name AS cluster, namespace, p.name, workload, p.cpu_millis, p.memory_bytes, p.gpus, p.created_at,
                  scheduled_at, p.ended_at, p.times_corrected, disruption, node_name AS node, n.id AS "node_id?: NodeId",
                  n.end_cause AS "node_end_cause?: EndCause", ended_with(p, n.removed_at) AS "ended_with_node!"
           FROM pods p JOIN clusters c ON c.id = p.cluster_id
           LEFT JOIN objects o ON o.id = object_id LEFT JOIN nodes n ON n.id = o.node_id
           WHERE is_among(p.cluster_id, ids_of($1 -> 'cluster')) AND is_among(n.pool_id, ids_of($1 -> 'pool'))
             AND ($2::text IS NULL OR p.name LIKE $2)
             AND is_among(namespace, texts_of($3)) AND is_among(workload, texts_of($4))
             AND ($5::uuid IS NULL OR o.node_id = (SELECT node_id FROM objects WHERE id = $5))
             AND ($6::boolean IS NULL OR (p.ended_at IS NULL OR ended_with(p, n.removed_at)) = $6)
             AND ($7::timestamptz IS NULL OR coalesce(p.ended_at, 'infinity') >= $7) AND ($8::timestamptz IS NULL OR p.created_at < $8)
             AND ($9::timestamptz IS NULL OR (p.created_at, p.id) < ($9, $10))
             AND (NOT $12 OR n.id IN (SELECT id FROM matching))
           ORDER BY p.created_at DESC, p.id DESC LIMIT $11"#,
        name.or(words).map(|name| containing(name).split_off(1)),
        json!(namespaces),
        json!(filter.workload),
        filter.node.map(|id| id.0),
        filter.last_on_node,
        filter.from,
        filter.to,
        after.map(|(at, _)| at),
        after.map(|(_, id)| id.0),
        rows,
        is_by_node,
    )
    .fetch_all(conn)
    .await
}
