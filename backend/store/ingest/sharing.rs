//! Keeping the cost of a machine that several clusters show in only one of them.
//!
//! A node is derived with what other clusters have stored of its machine. Two collectors that write
//! at once cannot see each other's nodes, so each also notes the machine as changed, and
//! [`settle_some`] looks again after both.

use std::collections::HashMap;

use sqlx::Result;

use crate::store::ingest::derive;
use crate::store::ingest::tenures::Tenures;
use crate::store::nodes::capacity_labels;
use crate::store::postgres::columns::column;
use crate::store::postgres::pool::Db;
use crate::store::runtime::leases;

/// How many machines are settled at once. A cluster's collector waits while they are derived.
const MACHINES_AT_ONCE: i64 = 200;

/// Moves the cost of some changed machines to the clusters that now pay for them. Returns false if
/// no machine was waiting.
pub async fn settle_some(db: &Db) -> Result<bool> {
    let changes = sqlx::query!(
        "SELECT id, machine FROM changed_machines ORDER BY id LIMIT $1",
        MACHINES_AT_ONCE
    )
    .fetch_all(&mut *db.acquire().await?)
    .await?;
    if changes.is_empty() {
        return Ok(false);
    }

    let machines = column(&changes, |change| change.machine.clone());
    let tenures = Tenures::load(&mut *db.acquire().await?, &machines).await?;
    for (cluster, nodes) in tenures.nodes_with_outdated_payer() {
        let mut tx = db.begin().await?;
        leases::lock(&mut tx, cluster).await?;
        capacity_labels::lock_shared(&mut tx).await?;
        derive::records(&mut tx, cluster, nodes, HashMap::new()).await?;
        tx.commit().await?;
    }

    sqlx::query!(
        "DELETE FROM changed_machines WHERE id = ANY($1)",
        &column(&changes, |change| change.id)
    )
    .execute(&mut *db.acquire().await?)
    .await?;
    Ok(true)
}
