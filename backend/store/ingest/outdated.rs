//! Deriving stored records again, because the rules or a provisioner's files have changed.
//!
//! Any process may do so, in between the batches of a cluster's collector. It needs nothing from
//! the cluster itself.

use std::collections::HashMap;

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::base::time::Time;
use crate::domain::history::event::Event;
use crate::domain::records::record::NodeRecord;
use crate::store::ingest::events::Events;
use crate::store::ingest::{derive, failures};
use crate::store::nodes::capacity_labels;
use crate::store::postgres::columns::column;
use crate::store::postgres::patterns::containing;
use crate::store::postgres::pool::Db;
use crate::store::runtime::leases;

/// How many records or events one transaction takes. The cluster's collector waits meanwhile.
const ROWS_PER_TRANSACTION: i64 = 200;

/// How many nodes are held in memory at once while a provisioner's nodes are derived again.
const NODES_AT_ONCE: usize = 1_000;

/// A cluster, archived or not, and how many of its records older rules derived.
pub struct Backlog {
    pub cluster: ClusterId,
    pub records: i64,
}

/// The backlog of every cluster, with the archived clusters last.
pub async fn backlogs(conn: &mut PgConnection) -> Result<Vec<Backlog>> {
    // A missing version is matched as the index `nodes_derived` spells it.
    sqlx::query_as!(
        Backlog,
        r#"SELECT id AS cluster,
                  (SELECT count(*) FROM nodes
                   WHERE cluster_id = c.id AND coalesce(derived_version, 0) < $1) AS "records!"
           FROM clusters c
           ORDER BY archived_at IS NOT NULL, id"#,
        NodeRecord::VERSION,
    )
    .fetch_all(conn)
    .await
}

/// Derives some of a cluster's outdated records again, with their costs, and says how many.
pub async fn derive_some(db: &Db, cluster: ClusterId) -> Result<i64> {
    let mut tx = db.begin().await?;
    leases::lock(&mut tx, cluster).await?;
    capacity_labels::lock_shared(&mut tx).await?;

    let outdated = sqlx::query_file_scalar!(
        "backend/store/ingest/sql/take_outdated.sql",
        cluster.0,
        NodeRecord::VERSION,
        ROWS_PER_TRANSACTION,
    )
    .fetch_all(&mut *tx)
    .await?;

    let count = outdated.len() as i64;
    if count > 0 {
        derive::records(&mut tx, cluster, outdated, HashMap::new()).await?;
    }
    tx.commit().await?;
    Ok(count)
}

/// Takes some events that an older release stored in Kubernetes's combined form, stores them as
/// they would be stored today, and says how many it took.
pub async fn uncombine_some(db: &Db, cluster: ClusterId) -> Result<usize> {
    let mut tx = db.begin().await?;
    leases::lock(&mut tx, cluster).await?;

    let combined = sqlx::query_file!(
        "backend/store/ingest/sql/take_combined_events.sql",
        cluster.0,
        containing(Event::COMBINED),
        Event::COMBINED,
        ROWS_PER_TRANSACTION,
    )
    .fetch_all(&mut *tx)
    .await?;
    if combined.is_empty() {
        return Ok(0);
    }
    // An event's failure has the event's id, which is about to change.
    failures::delete(&mut tx, &column(&combined, |row| row.id.0)).await?;

    let mut events = Events::default();
    for row in &combined {
        events.add_checked(row.id, &row.body);
    }
    let touched = events.store(&mut tx, cluster, &[]).await?;

    capacity_labels::lock_shared(&mut tx).await?;
    derive::records(&mut tx, cluster, touched, HashMap::new()).await?;
    tx.commit().await?;
    Ok(combined.len())
}

/// Derives a provisioner's nodes again, after one of its files has taken effect `since` a time.
/// The caller has locked the cluster's lease.
pub async fn derive_again(
    conn: &mut PgConnection,
    cluster: ClusterId,
    provisioner: Provisioner,
    since: Time,
) -> Result<()> {
    capacity_labels::lock_shared(conn).await?;

    // Only Typhoon's files say anything about a node that has ended.
    let nodes = sqlx::query_scalar!(
        r#"SELECT id AS "id: ObjectId" FROM nodes
           WHERE cluster_id = $1 AND provisioner = $2
             AND (ended_at IS NULL OR (provisioner = 'typhoon' AND started_at >= $3))"#,
        cluster.0,
        provisioner.as_str(),
        since,
    )
    .fetch_all(&mut *conn)
    .await?;

    for chunk in nodes.chunks(NODES_AT_ONCE) {
        derive::records(conn, cluster, chunk.to_vec(), HashMap::new()).await?;
    }
    Ok(())
}
