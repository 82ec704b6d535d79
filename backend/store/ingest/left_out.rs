//! Objects that Postgres refused to store, so that their last stored state does not pass for the present one.

use sqlx::{PgConnection, PgPool as Db, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::kubernetes::pod_times::{PodTimes, Prior};
use crate::domain::kubernetes::resource::Resource;
use crate::domain::observations::observation::{Content, Observation, Sighting};
use crate::domain::templates::live::LiveObject;
use crate::store::ingest::{self, Outcome};
use crate::store::runtime::leases::{self, Lease};

pub async fn record(db: &Db, lease: Lease, sighting: &Sighting) -> Result<Outcome> {
    let mut tx = db.begin().await?;
    if !leases::renew(&mut tx, lease).await? {
        return Ok(Outcome::LeaseLost);
    }
    let recorded = sqlx::query!(
        "INSERT INTO left_out_objects VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        lease.cluster.0,
        sighting.uid,
        sighting.resource.as_str(),
        sighting.content.name(),
    );
    recorded.execute(&mut *tx).await?;
    tx.commit().await?;
    Ok(Outcome::Written)
}

/// Records a deletion whose last state cannot be stored, with the state that was.
pub async fn end(db: &Db, lease: Lease, deletion: &Sighting) -> Result<Outcome> {
    let mut tx = db.begin().await?;
    if !leases::renew(&mut tx, lease).await? {
        return Ok(Outcome::LeaseLost);
    }
    if let Some(content) = stored_content(&mut tx, lease.cluster, deletion).await? {
        tx.commit().await?;
        let deletion = Sighting {
            content,
            ..deletion.clone()
        };
        return ingest::write(db, lease, &[Observation::Object(Box::new(deletion))]).await;
    }
    if let Content::Pod(pod) = &deletion.content {
        let ended = sqlx::query!(
            "UPDATE pods SET ended_at = greatest($2, created_at, scheduled_at) WHERE id = $1 AND ended_at IS NULL",
            lease.cluster.object(&deletion.uid).0,
            PodTimes::of(pod, deletion.header(), Prior::default()).ended_at,
        );
        ended.execute(&mut *tx).await?;
    }
    forget(&mut tx, lease.cluster, &deletion.uid).await?;
    tx.commit().await?;
    Ok(Outcome::Written)
}

/// For the kinds whose end is derived from their state.
async fn stored_content(
    conn: &mut PgConnection,
    cluster: ClusterId,
    sighting: &Sighting,
) -> Result<Option<Content>> {
    match sighting.content {
        Content::Node(_) => {
            let stored = sqlx::query_scalar!(
                "SELECT body FROM objects WHERE id = $1",
                cluster.object(&sighting.uid).0
            );
            Ok(stored
                .fetch_optional(conn)
                .await?
                .map(|object| Content::Node(Box::new(object.latest))))
        }
        Content::Template(_) => {
            let stored = sqlx::query_scalar!(
                r#"SELECT live AS "live!: LiveObject" FROM templates WHERE cluster_id = $1 AND live ->> 'uid' = $2"#,
                cluster.0,
                sighting.uid,
            );
            Ok(stored
                .fetch_optional(conn)
                .await?
                .map(|live| Content::Template(Box::new(live))))
        }
        _ => Ok(None),
    }
}

/// Forgets the objects that a batch stores after all, and those that its lists lack.
pub async fn settle(
    conn: &mut PgConnection,
    cluster: ClusterId,
    batch: &[Observation],
) -> Result<()> {
    let left_out = sqlx::query!(
        r#"SELECT uid, resource AS "resource: Resource" FROM left_out_objects WHERE cluster_id = $1"#,
        cluster.0
    );
    for object in left_out.fetch_all(&mut *conn).await? {
        let is_settled = batch.iter().any(|observation| match observation {
            Observation::Object(sighting) => sighting.uid == object.uid,
            Observation::Listed {
                resource, present, ..
            } => *resource == object.resource && !present.contains(&object.uid),
            _ => false,
        });
        if is_settled {
            forget(conn, cluster, &object.uid).await?;
        }
    }
    Ok(())
}

async fn forget(conn: &mut PgConnection, cluster: ClusterId, uid: &str) -> Result<()> {
    let forgotten = sqlx::query!(
        "DELETE FROM left_out_objects WHERE cluster_id = $1 AND uid = $2",
        cluster.0,
        uid
    );
    forgotten.execute(conn).await.map(drop)
}
