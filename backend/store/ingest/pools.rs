//! Pools that an object declares. A pool outlives its object, because its nodes' records do.

use crate::{
    domain::{
        cluster::Resource,
        ids::ClusterId,
        observation::{PoolDeclaration, Sighting},
    },
    store::{Conn, Result},
};

pub async fn declare(conn: &mut Conn, cluster: ClusterId, sighting: &Sighting, pool: &PoolDeclaration) -> Result<()> {
    let declaration = (!sighting.deleted).then_some((sighting.resource.as_str(), sighting.uid.as_str()));
    let (resource, uid) = declaration.unzip();
    sqlx::query!(
        "INSERT INTO pools AS old (id, cluster_id, provisioner, name, declared_by, declared_uid)
         VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (id) DO UPDATE SET declared_by = $5, declared_uid = $6
         WHERE $6 IS NOT NULL OR old.declared_uid = $7",
        cluster.pool(pool.provisioner, &pool.name).0,
        cluster.0,
        pool.provisioner.as_str(),
        pool.name,
        resource,
        uid,
        sighting.uid,
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn withdraw_absent(
    conn: &mut Conn,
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
    .await
    .map(drop)
}
