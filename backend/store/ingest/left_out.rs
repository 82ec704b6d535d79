//! What to do with an object that Postgres refused to store.
//!
//! It is put on the cluster's list of left-out objects, so that its last stored state does not
//! pass for the present one. Its deletion is still recorded.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::costs::changed_time::ChangedTime;
use crate::domain::kubernetes::pod_times::{PodTimes, Prior};
use crate::domain::observations::observation::{Content, Observation, Sighting};
use crate::domain::templates::live::LiveObject;
use crate::store::allocation::stale;
use crate::store::ingest::writer::{self, Outcome};
use crate::store::ingest::{left_out_list, objects};
use crate::store::postgres::pool::Db;
use crate::store::runtime::leases::{self, Lease};

/// Notes that a sighting was left out.
pub async fn record(db: &Db, lease: Lease, sighting: &Sighting) -> Result<Outcome> {
    let mut tx = db.begin().await?;
    if !leases::renew(&mut tx, lease).await? {
        return Ok(Outcome::LeaseLost);
    }
    left_out_list::add(&mut tx, lease.cluster, sighting).await?;
    tx.commit().await?;
    Ok(Outcome::Written)
}

/// Records a deletion whose last state cannot be stored, with the state that was stored before.
pub async fn end(db: &Db, lease: Lease, deletion: &Sighting) -> Result<Outcome> {
    let cluster = lease.cluster;
    let mut tx = db.begin().await?;
    if !leases::renew(&mut tx, lease).await? {
        return Ok(Outcome::LeaseLost);
    }

    if let Some(content) = stored_content(&mut tx, cluster, deletion).await? {
        tx.commit().await?;
        let storable_deletion = Observation::Object(Box::new(Sighting {
            content,
            ..deletion.clone()
        }));
        return writer::write(db, lease, &[storable_deletion]).await;
    }

    if let Content::Pod(pod) = &deletion.content {
        let times = PodTimes::of(pod, deletion.header(), Prior::default());
        sqlx::query!(
            "UPDATE pods SET ended_at = greatest($2, created_at, scheduled_at, run_since)
             WHERE id = $1 AND ended_at IS NULL",
            cluster.object(&deletion.uid).0,
            times.ended_at,
        )
        .execute(&mut *tx)
        .await?;
        if let Some(ended_at) = times.ended_at {
            stale::mark(&mut tx, cluster, ChangedTime::since(ended_at)).await?;
        }
    }
    left_out_list::remove(&mut tx, cluster, &deletion.uid).await?;
    tx.commit().await?;
    Ok(Outcome::Written)
}

/// The stored state of a Node, a claim or a template. Only their ends are derived from their state.
async fn stored_content(
    conn: &mut PgConnection,
    cluster: ClusterId,
    sighting: &Sighting,
) -> Result<Option<Content>> {
    match sighting.content {
        Content::Node(_) => {
            let id = cluster.object(&sighting.uid);
            let stored = objects::by_id(conn, &[id.0]).await?.pop();
            Ok(stored.map(|object| Content::Node(Box::new(object.latest))))
        }
        Content::Template(_) => {
            let stored = sqlx::query_scalar!(
                r#"SELECT live AS "live!: LiveObject" FROM templates
                   WHERE cluster_id = $1 AND live ->> 'uid' = $2"#,
                cluster.0,
                sighting.uid,
            )
            .fetch_optional(conn)
            .await?;
            Ok(stored.map(|live| Content::Template(Box::new(live))))
        }
        _ => Ok(None),
    }
}
