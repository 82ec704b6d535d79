//! Writing one batch of a collector's observations.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::observations::observation::Observation;
use crate::store::ingest::batch::Batch;
use crate::store::ingest::{left_out_list, watches};
use crate::store::postgres::pool::Db;
use crate::store::runtime::leases::{self, Lease};

/// How a write under a cluster's lease went.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    Written,
    /// Nothing was written, because another collector now watches the cluster.
    LeaseLost,
}

/// Writes the observations in one transaction, in their order.
pub async fn write(db: &Db, lease: Lease, observations: &[Observation]) -> Result<Outcome> {
    let cluster = lease.cluster;
    let mut tx = db.begin().await?;
    if !leases::renew(&mut tx, lease).await? {
        return Ok(Outcome::LeaseLost);
    }

    let mut batch = Batch::load(&mut tx, cluster, observations).await?;
    for observation in observations {
        apply(&mut tx, cluster, &mut batch, observation).await?;
    }
    batch.store(&mut tx).await?;
    left_out_list::remove_settled(&mut tx, cluster, observations).await?;

    tx.commit().await?;
    Ok(Outcome::Written)
}

async fn apply<'a>(
    conn: &mut PgConnection,
    cluster: ClusterId,
    batch: &mut Batch<'a>,
    observation: &'a Observation,
) -> Result<()> {
    match observation {
        // The caller has compared the clocks, and has corrected the batch's times.
        Observation::ClocksRead { .. } => Ok(()),
        Observation::Connected {
            version,
            resources,
            at,
        } => watches::connect(conn, cluster, version.as_deref(), resources, *at).await,
        Observation::Unreachable { problem, at } => {
            watches::disconnect(conn, cluster, problem, *at).await
        }
        Observation::Alive { at } => watches::advance(conn, cluster, *at).await,
        Observation::Interrupted {
            resource,
            state,
            detail,
        } => watches::interrupt(conn, cluster, *resource, *state, detail.as_deref()).await,
        Observation::Listed {
            resource,
            present,
            at,
        } => batch.end_absent(conn, *resource, present, *at).await,
        Observation::Progress { resource, progress } => {
            batch.note_progress(conn, *resource, *progress).await
        }
        Observation::Object(sighting) => batch.add(conn, sighting).await,
    }
}
