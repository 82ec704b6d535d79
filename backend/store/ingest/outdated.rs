//! Bringing what older rules derived up to the current ones.
//!
//! Any process may, in between the batches of a cluster's collector. It needs nothing from the cluster itself.

use sqlx::{PgConnection, PgPool as Db, Result};

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::history::event::Event;
use crate::domain::records::record::NodeRecord;
use crate::store::ingest::events::Events;
use crate::store::ingest::{derive, failures};
use crate::store::nodes::capacity_labels;
use crate::store::postgres::patterns::containing;
use crate::store::runtime::leases;

/// The cluster's collector waits while these are written.
const BATCH: i64 = 200;

/// A cluster, archived or not, and how many of its records older rules derived.
pub struct Backlog {
    pub cluster: ClusterId,
    pub records: i64,
}

pub async fn backlogs(conn: &mut PgConnection) -> Result<Vec<Backlog>> {
    sqlx::query_as!(
        Backlog,
        r#"SELECT id AS cluster,
                  (SELECT count(*) FROM nodes WHERE cluster_id = c.id AND coalesce(derived_version, 0) < $1) AS "records!"
           FROM clusters c ORDER BY archived_at IS NOT NULL, id"#,
        NodeRecord::VERSION,
    )
    .fetch_all(conn)
    .await
}

/// Derives some of a cluster's outdated records again, with their costs, and says how many.
pub async fn derive_some(db: &Db, cluster: ClusterId) -> Result<i64> {
    let mut tx = db.begin().await?;
    leases::lock(&mut tx, cluster).await?;
    capacity_labels::hold_still(&mut tx).await?;
    // Marking them here lets the work end even if a row has no objects left to be derived from.
    let ids = sqlx::query_scalar!(
        r#"UPDATE nodes SET derived_version = $2 WHERE id = ANY(ARRAY(
               SELECT id FROM nodes WHERE cluster_id = $1 AND coalesce(derived_version, 0) < $2
               ORDER BY coalesce(derived_version, 0), started_at LIMIT $3
           ))
           RETURNING id AS "id: ObjectId""#,
        cluster.0,
        NodeRecord::VERSION,
        BATCH,
    );
    let ids = ids.fetch_all(&mut *tx).await?;
    let taken = ids.len() as i64;
    if taken > 0 {
        derive::records(&mut tx, cluster, ids, Default::default()).await?;
    }
    tx.commit().await?;
    Ok(taken)
}

/// Stores some of the events that were kept in their combined form as they would be today, and says how many.
pub async fn uncombine_some(db: &Db, cluster: ClusterId) -> Result<usize> {
    let mut tx = db.begin().await?;
    leases::lock(&mut tx, cluster).await?;
    let combined = sqlx::query!(
        "DELETE FROM events WHERE id = ANY(ARRAY(
             SELECT id FROM events
             WHERE cluster_id = $1 AND search LIKE $2 AND starts_with(body ->> 'message', $3) LIMIT $4
         ))
         RETURNING id, body",
        cluster.0,
        containing(Event::COMBINED),
        Event::COMBINED,
        BATCH,
    );
    let combined = combined.fetch_all(&mut *tx).await?;
    if combined.is_empty() {
        return Ok(0);
    }
    let mut events = Events::default();
    let mut old_ids = Vec::new();
    for row in &combined {
        events.add(row.id, &row.body);
        old_ids.push(row.id.0);
    }
    failures::forget(&mut tx, &old_ids).await?;
    let touched = events.store(&mut tx, cluster, &[]).await?;
    capacity_labels::hold_still(&mut tx).await?;
    derive::records(&mut tx, cluster, touched, Default::default()).await?;
    tx.commit().await?;
    Ok(combined.len())
}
