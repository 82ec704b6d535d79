//! Reading events, and forgetting old ones.

use serde_json::json;
use sqlx::{PgConnection, Result};

use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::ids::{EventId, NodeId, ObjectId};
use crate::domain::base::time::Time;
use crate::domain::history::event::Recorded;
use crate::domain::history::view::{FeedEvent, FeedFilter, WaitingPod};
use crate::store::postgres::columns::column;
use crate::store::postgres::patterns::containing;

/// The events that tell of these objects, oldest first, each with the id of its object.
pub async fn of_objects(
    conn: &mut PgConnection,
    objects: &[ObjectId],
) -> Result<Vec<(ObjectId, Recorded)>> {
    let rows = sqlx::query!(
        r#"SELECT id, object_id AS "object_id!", body
           FROM events
           WHERE object_id = ANY($1)
           ORDER BY at, id"#,
        &column(objects, |id| id.0),
    )
    .fetch_all(conn)
    .await?;

    let mut events = Vec::new();
    for row in rows {
        let recorded = Recorded {
            id: row.id,
            event: row.body,
        };
        events.push((row.object_id, recorded));
    }
    Ok(events)
}

/// A page of the events that a filter matches, latest first.
pub async fn feed(
    conn: &mut PgConnection,
    filter: &FeedFilter,
    places: &ClustersAndPools,
    after: Option<(Time, EventId)>,
    rows: i64,
) -> Result<Vec<FeedEvent>> {
    let (after_time, after_id) = after.unzip();
    sqlx::query_file_as!(
        FeedEvent,
        "backend/store/history/sql/event_feed.sql",
        json!(places.clusters),
        json!(places.pools),
        filter.node.map(|id| id.0),
        filter.from,
        filter.to,
        filter.q.as_deref().map(containing),
        after_time,
        after_id.map(|id| id.0),
        rows,
    )
    .fetch_all(conn)
    .await
}

/// The pods that a node's start cause cites, either directly or through these events.
pub async fn pods_of(
    conn: &mut PgConnection,
    node: NodeId,
    events: &[EventId],
) -> Result<Vec<WaitingPod>> {
    sqlx::query_file_as!(
        WaitingPod,
        "backend/store/history/sql/cited_pods.sql",
        node.0,
        &column(events, |id| id.0),
    )
    .fetch_all(conn)
    .await
}

/// Deletes a batch of the events from before `cutoff` that nothing cites, and returns their number.
pub async fn forget_some(conn: &mut PgConnection, cutoff: Time) -> Result<u64> {
    let deleted = sqlx::query_file!("backend/store/history/sql/forget_events.sql", cutoff)
        .execute(conn)
        .await?;
    Ok(deleted.rows_affected())
}
