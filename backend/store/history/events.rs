//! Reading events, and forgetting old ones.

use serde_json::json;
use sqlx::{PgConnection, Result};

use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::ids::{EventId, NodeId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::history::event::Recorded;
use crate::domain::history::view::{FeedEvent, FeedFilter, WaitingPod};
use crate::store::postgres::patterns::containing;

/// The events that tell of these objects, oldest first.
pub async fn of_objects(
    conn: &mut PgConnection,
    objects: &[ObjectId],
) -> Result<Vec<(ObjectId, Recorded)>> {
    let rows = sqlx::query!(
        r#"SELECT id, object_id AS "object_id!", body FROM events WHERE object_id = ANY($1) ORDER BY at, id"#,
        &objects.iter().map(|id| id.0).collect::<Vec<_>>(),
    );
    Ok(rows
        .fetch_all(conn)
        .await?
        .into_iter()
        .map(|row| {
            (
                row.object_id,
                Recorded {
                    id: row.id,
                    event: row.body,
                },
            )
        })
        .collect())
}

/// Latest first.
pub async fn feed(
    conn: &mut PgConnection,
    filter: &FeedFilter,
    places: &ClustersAndPools,
    after: Option<(Time, EventId)>,
    rows: i64,
) -> Result<Vec<FeedEvent>> {
    sqlx::query_as!(
        FeedEvent,
        r#"SELECT e.id, c.name AS cluster, e.cluster_id, n.id AS "node_id?", n.name AS "node?", e.stated_at, e.body AS event
           FROM events e
           JOIN clusters c ON c.id = e.cluster_id
           LEFT JOIN objects o ON o.id = e.object_id
           LEFT JOIN nodes n ON n.id = o.node_id
           WHERE is_among(e.cluster_id, ids_of($1)) AND is_among(n.pool_id, ids_of($2))
             AND ($3::uuid IS NULL OR n.id = (SELECT node_id FROM objects WHERE id = $3))
             AND ($4::timestamptz IS NULL OR e.last_at >= $4) AND ($5::timestamptz IS NULL OR e.at < $5)
             AND ($6::text IS NULL OR e.search LIKE $6)
             AND ($7::timestamptz IS NULL OR (e.last_at, e.id) < ($7, $8))
           ORDER BY e.last_at DESC, e.id DESC LIMIT $9"#,
        json!(places.clusters),
        json!(places.pools),
        filter.node.map(|id| id.0),
        filter.from,
        filter.to,
        filter.q.as_deref().map(containing),
        after.map(|(at, _)| at),
        after.map(|(_, id)| id.0),
        rows,
    )
    .fetch_all(conn)
    .await
}

/// The pods that a node's start cause cites: by themselves, or through these events.
pub async fn pods_of(
    conn: &mut PgConnection,
    node: NodeId,
    events: &[EventId],
) -> Result<Vec<WaitingPod>> {
    let events: Vec<_> = events.iter().map(|id| id.0).collect();
    sqlx::query_file_as!(
        WaitingPod,
        "backend/store/history/sql/cited_pods.sql",
        node.0,
        &events
    )
    .fetch_all(conn)
    .await
}

/// Deletes some of the events from before `cutoff` that no receipt cites, and says how many.
/// Those of a node that is still draining are kept, since its end may yet cite them.
pub async fn forget_some(conn: &mut PgConnection, cutoff: Time) -> Result<u64> {
    let deleted = sqlx::query!(
        "DELETE FROM events WHERE id IN (
             SELECT id FROM events e
             WHERE last_at < $1 AND NOT EXISTS (SELECT FROM citations WHERE event_id = e.id)
               AND NOT EXISTS (
                   SELECT FROM objects o JOIN nodes n ON n.id = o.node_id
                   WHERE o.id = e.object_id AND n.ended_at IS NULL AND e.last_at > n.draining_at - interval '1 hour')
             LIMIT 5000
         )",
        cutoff,
    );
    Ok(deleted.execute(conn).await?.rows_affected())
}
