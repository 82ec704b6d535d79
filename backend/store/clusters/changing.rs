//! Adding, changing and removing clusters.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{self, ClusterId};
use crate::store::clusters::access::Access;
use crate::store::runtime::locks;

/// The constraint that a second cluster of the same name breaks, unless one of them is archived.
pub const NAME_TAKEN: &str = "clusters_name";

/// Makes other additions wait, so that replicas which start together add each cluster once.
pub async fn lock(conn: &mut PgConnection) -> Result<()> {
    locks::take_turn(conn, "nodeledger clusters").await
}

/// Adds a cluster, with its ledger and its lease.
pub async fn insert(
    conn: &mut PgConnection,
    name: &str,
    access: &Access,
    uid: Option<&str>,
) -> Result<ClusterId> {
    let id: ClusterId = ids::fresh();
    let apply_enabled = !access.source.is_stored();
    sqlx::query!(
        "WITH new_cluster AS (
             INSERT INTO clusters (id, name, source, context, kubeconfig, uid, apply_enabled)
             VALUES ($1, $2, $3, $4, $5, $6, $7)
             RETURNING id
         ),
         new_ledger AS (
             INSERT INTO ledgers (cluster_id) SELECT id FROM new_cluster
         )
         INSERT INTO leases (cluster_id) SELECT id FROM new_cluster",
        id.0,
        name,
        access.source.as_str(),
        access.context,
        access.kubeconfig,
        uid,
        apply_enabled,
    )
    .execute(conn)
    .await?;
    Ok(id)
}

pub async fn rename(conn: &mut PgConnection, id: ClusterId, name: &str) -> Result<()> {
    sqlx::query!("UPDATE clusters SET name = $2 WHERE id = $1", id.0, name)
        .execute(conn)
        .await?;
    Ok(())
}

pub async fn set_apply_enabled(
    conn: &mut PgConnection,
    id: ClusterId,
    enabled: bool,
) -> Result<()> {
    sqlx::query!(
        "UPDATE clusters SET apply_enabled = $2 WHERE id = $1",
        id.0,
        enabled
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Archives a cluster, or brings it back. Its live machines are marked as changed, so that another
/// cluster that has the same machines takes over their cost, or gives it back.
pub async fn set_archived(conn: &mut PgConnection, id: ClusterId, archived: bool) -> Result<()> {
    sqlx::query!(
        "WITH marked_machines AS (
             INSERT INTO changed_machines (machine)
             SELECT machine FROM nodes
             WHERE cluster_id = $1 AND ended_at IS NULL AND machine IS NOT NULL
         )
         UPDATE clusters
         SET archived_at = CASE WHEN $2 THEN date_trunc('second', now()) END
         WHERE id = $1",
        id.0,
        archived,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Sets the UID to which a cluster is bound. `changed_uid` is another UID that was found in its
/// place.
pub async fn set_uid(
    conn: &mut PgConnection,
    id: ClusterId,
    uid: &str,
    changed_uid: Option<&str>,
) -> Result<()> {
    // A cluster with a new UID was rebuilt, and counts its resource versions from the start.
    sqlx::query!(
        "WITH restarted_watches AS (
             UPDATE watches SET version = 0
             WHERE cluster_id = (SELECT id FROM clusters WHERE id = $1 AND uid <> $2)
         )
         UPDATE clusters SET uid = $2, changed_uid = $3 WHERE id = $1",
        id.0,
        uid,
        changed_uid,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Deletes a cluster if nothing has been recorded of it. Returns whether it was deleted.
pub async fn delete_if_unwatched(conn: &mut PgConnection, id: ClusterId) -> Result<bool> {
    let deleted = sqlx::query!(
        "WITH deleted_lease AS (
             DELETE FROM leases
             WHERE cluster_id = $1 AND NOT EXISTS (SELECT FROM watches WHERE cluster_id = $1)
             RETURNING cluster_id
         )
         DELETE FROM clusters WHERE id IN (SELECT cluster_id FROM deleted_lease)",
        id.0,
    )
    .execute(conn)
    .await?;
    Ok(deleted.rows_affected() > 0)
}
