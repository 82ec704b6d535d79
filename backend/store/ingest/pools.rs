//! Pools that an object declares. A pool outlives its object, because its nodes' records do.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::kubernetes::pool_declaration::PoolDeclaration;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::Sighting;

/// Returns the objects whose causes this may explain: the pool's live and just-ended nodes, if its size or existence changed.
pub async fn declare(
    conn: &mut PgConnection,
    cluster: ClusterId,
    sighting: &Sighting,
    pool: &PoolDeclaration,
) -> Result<Vec<ObjectId>> {
    let declaration =
        (!sighting.deleted).then_some((sighting.resource.as_str(), sighting.uid.as_str()));
    let (resource, uid) = declaration.unzip();
    let deleted_at = pool.deleting_at.or(sighting.deleted.then_some(sighting.at));
    sqlx::query_scalar!(
        r#"WITH before AS (SELECT replicas FROM pools WHERE id = $1), after AS (
               INSERT INTO pools AS old (id, cluster_id, provisioner, name, declared_by, declared_uid, replicas, deleted_at)
               VALUES ($1, $2, $3, $4, $5, $6, $8, array_remove(ARRAY[$9::timestamptz], NULL))
               ON CONFLICT (id) DO UPDATE SET declared_by = $5, declared_uid = $6, replicas = $8,
                   shrunk_at = CASE WHEN $8 < old.replicas THEN old.shrunk_at || $10::timestamptz ELSE old.shrunk_at END,
                   deleted_at = array_remove(old.deleted_at, $9) || excluded.deleted_at
               WHERE $6 IS NOT NULL OR coalesce(old.declared_uid = $7, true)
           )
           SELECT id AS "id!: ObjectId" FROM nodes
           WHERE pool_id = $1 AND ($9 IS NOT NULL OR $8 IS DISTINCT FROM (SELECT replicas FROM before))
             AND (ended_at IS NULL OR ended_at > coalesce($9, $10) - interval '5 minutes')"#,
        cluster.pool(pool.provisioner, &pool.name).0,
        cluster.0,
        pool.provisioner.as_str(),
        pool.name,
        resource,
        uid,
        sighting.uid,
        pool.replicas,
        deleted_at,
        sighting.at,
    )
    .fetch_all(conn)
    .await
}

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
    .await
    .map(drop)
}
