//! Storing the pools that an object such as a NodePool declares.
//!
//! A pool outlives its object, because the records of its nodes do.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::kubernetes::pool_declaration::PoolDeclaration;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Sighting;

/// Stores what a sighting of a pool's object says, and returns the nodes whose causes it may
/// explain.
pub async fn declare(
    conn: &mut PgConnection,
    cluster: ClusterId,
    sighting: &Sighting,
    pool: &PoolDeclaration,
) -> Result<Vec<ObjectId>> {
    let is_present = !sighting.deleted;
    let declared_by = is_present.then_some(sighting.resource.as_str());
    let declared_uid = is_present.then_some(sighting.uid.as_str());
    let gone_at = sighting.deleted.then_some(sighting.at);

    sqlx::query_file_scalar!(
        "backend/store/ingest/sql/declare_pool.sql",
        cluster.pool(pool.provisioner, &pool.name).0,
        cluster.0,
        pool.provisioner.as_str(),
        pool.name,
        declared_by,
        declared_uid,
        sighting.uid,
        pool.replicas,
        pool.deleting_at.or(gone_at),
        sighting.at,
    )
    .fetch_all(conn)
    .await
}

/// Withdraws the declarations whose objects a complete list lacked. `present` holds the UIDs that
/// the list had.
pub async fn withdraw_absent(
    conn: &mut PgConnection,
    cluster: ClusterId,
    resource: Resource,
    present: &[String],
) -> Result<()> {
    sqlx::query!(
        "UPDATE pools SET declared_by = NULL, declared_uid = NULL
         WHERE cluster_id = $1 AND declared_by = $2 AND declared_uid <> ALL($3)",
        cluster.0,
        resource.as_str(),
        present,
    )
    .execute(conn)
    .await?;
    Ok(())
}
