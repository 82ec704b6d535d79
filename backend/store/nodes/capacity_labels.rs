//! Storing a team's own labels for spot and on-demand nodes.

use serde_json::json;
use sqlx::{PgConnection, Result};

use crate::domain::records::capacity_labels::CapacityLabel;

/// All labels, oldest first.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<CapacityLabel>> {
    sqlx::query_as!(
        CapacityLabel,
        "SELECT id, key, value, capacity_type FROM capacity_labels ORDER BY id"
    )
    .fetch_all(conn)
    .await
}

/// Keeps the labels from changing until the transaction ends. Whoever derives nodes takes this lock
/// before that of any node's row.
pub async fn lock_shared(conn: &mut PgConnection) -> Result<()> {
    sqlx::query!(
        "SELECT FROM pg_advisory_xact_lock_shared(hashtext('nodeledger capacity labels'), 0)"
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Locks the labels for a change, and returns them.
///
/// It waits for those who derive nodes. Otherwise a node could be derived from the old labels, and
/// be stored too late for the change to mark it as outdated.
pub async fn lock(conn: &mut PgConnection) -> Result<Vec<CapacityLabel>> {
    sqlx::query!("SELECT FROM pg_advisory_xact_lock(hashtext('nodeledger capacity labels'), 0)")
        .execute(&mut *conn)
        .await?;
    list(conn).await
}

pub async fn insert(conn: &mut PgConnection, label: &CapacityLabel) -> Result<()> {
    sqlx::query!(
        "INSERT INTO capacity_labels (id, key, value, capacity_type) VALUES ($1, $2, $3, $4)",
        label.id.0,
        label.key,
        label.value,
        label.capacity_type.as_str(),
    )
    .execute(&mut *conn)
    .await?;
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
    sqlx::query!(
        "UPDATE nodes SET derived_version = NULL
         WHERE id IN (
             SELECT node_id FROM objects
             WHERE body -> 'latest' -> 'labels' @> $1 OR body -> 'former_labels' @> $1
         )",
        json!({&label.key: label.value}),
    )
    .execute(conn)
    .await?;
    Ok(())
}
