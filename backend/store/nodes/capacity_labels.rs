//! A team's own labels for spot and on-demand nodes.

use serde_json::json;
use sqlx::{PgConnection, Result};

use crate::domain::records::capacity_labels::CapacityLabel;

/// Oldest first.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<CapacityLabel>> {
    sqlx::query_as!(
        CapacityLabel,
        "SELECT id, key, value, capacity_type FROM capacity_labels ORDER BY id"
    )
    .fetch_all(conn)
    .await
}

/// Keeps the labels from changing until the transaction ends. Whoever derives nodes takes it before any node's row.
pub async fn hold_still(conn: &mut PgConnection) -> Result<()> {
    let hold = sqlx::query!(
        "SELECT FROM pg_advisory_xact_lock_shared(hashtext('nodeledger capacity labels'), 0)"
    );
    hold.execute(conn).await.map(drop)
}

/// Like [`list`], for a change. It waits for those who derive nodes, so that none is derived by the old list and
/// then missed.
pub async fn lock(conn: &mut PgConnection) -> Result<Vec<CapacityLabel>> {
    let lock = sqlx::query!(
        "SELECT FROM pg_advisory_xact_lock(hashtext('nodeledger capacity labels'), 0)"
    );
    lock.execute(&mut *conn).await?;
    list(conn).await
}

pub async fn insert(conn: &mut PgConnection, label: &CapacityLabel) -> Result<()> {
    let insert = sqlx::query!(
        "INSERT INTO capacity_labels (id, key, value, capacity_type) VALUES ($1, $2, $3, $4)",
        label.id.0,
        label.key,
        label.value,
        label.capacity_type.as_str(),
    );
    insert.execute(&mut *conn).await?;
    outdate_nodes(conn, label).await
}

pub async fn delete(conn: &mut PgConnection, label: &CapacityLabel) -> Result<()> {
    sqlx::query!("DELETE FROM capacity_labels WHERE id = $1", label.id.0)
        .execute(&mut *conn)
        .await?;
    outdate_nodes(conn, label).await
}

/// Marks the nodes that have or had a label, so that they are derived again.
async fn outdate_nodes(conn: &mut PgConnection, label: &CapacityLabel) -> Result<()> {
    let update = sqlx::query!(
        "UPDATE nodes SET derived_version = NULL WHERE id IN (
             SELECT node_id FROM objects WHERE body -> 'latest' -> 'labels' @> $1 OR body -> 'former_labels' @> $1
         )",
        json!({&label.key: label.value}),
    );
    update.execute(conn).await?;
    Ok(())
}
