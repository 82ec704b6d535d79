//! Each cluster's list of the objects whose latest state Postgres refused to store.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::{Observation, Sighting};

pub async fn add(conn: &mut PgConnection, cluster: ClusterId, sighting: &Sighting) -> Result<()> {
    sqlx::query!(
        "INSERT INTO left_out_objects (cluster_id, uid, resource, name) VALUES ($1, $2, $3, $4)
         ON CONFLICT DO NOTHING",
        cluster.0,
        sighting.uid,
        sighting.resource.as_str(),
        sighting.content.name(),
    )
    .execute(conn)
    .await?;
    Ok(())
}

pub async fn remove(conn: &mut PgConnection, cluster: ClusterId, uid: &str) -> Result<()> {
    sqlx::query!(
        "DELETE FROM left_out_objects WHERE cluster_id = $1 AND uid = $2",
        cluster.0,
        uid
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Removes the objects that a batch stores after all, and those that its lists show to be gone.
pub async fn remove_settled(
    conn: &mut PgConnection,
    cluster: ClusterId,
    batch: &[Observation],
) -> Result<()> {
    let left_out = sqlx::query!(
        r#"SELECT uid, resource AS "resource: Resource" FROM left_out_objects
           WHERE cluster_id = $1"#,
        cluster.0
    )
    .fetch_all(&mut *conn)
    .await?;

    for object in left_out {
        let is_settled = batch.iter().any(|observation| match observation {
            Observation::Object(sighting) => sighting.uid == object.uid,
            Observation::Listed {
                resource, present, ..
            } => *resource == object.resource && !present.contains(&object.uid),
            _ => false,
        });
        if is_settled {
            remove(conn, cluster, &object.uid).await?;
        }
    }
    Ok(())
}
