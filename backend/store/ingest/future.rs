//! Recording a comparison of clocks, and taking back what a clock that was ahead has written.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::bounds::SKEW;
use crate::domain::kubernetes::clocks::Verdict;
use crate::store::allocation::stale;
use crate::store::ingest::batch::Batch;
use crate::store::ingest::writer::Outcome;
use crate::store::postgres::clocks;
use crate::store::postgres::pool::Db;
use crate::store::runtime::jobs;
use crate::store::runtime::leases::{self, Lease};

/// Stores by how much the clocks of nodeledger, Postgres and the cluster were found to differ.
pub async fn record_verdict(db: &Db, lease: Lease, verdict: &Verdict) -> Result<Outcome> {
    let mut tx = db.begin().await?;
    if !leases::renew(&mut tx, lease).await? {
        return Ok(Outcome::LeaseLost);
    }
    clocks::set_differences(&mut tx, lease.cluster, &verdict.differences).await?;
    tx.commit().await?;
    Ok(Outcome::Written)
}

/// Takes back every stored time of a cluster that lies after `now`, and all that was derived from
/// those times.
pub async fn take_back(db: &Db, lease: Lease, now: Time) -> Result<Outcome> {
    let cluster = lease.cluster;
    let latest_credible = now + SKEW;
    let mut tx = db.begin().await?;
    if !leases::renew(&mut tx, lease).await? {
        return Ok(Outcome::LeaseLost);
    }

    let earliest_new_mark = sqlx::query_file_scalar!(
        "backend/store/ingest/sql/take_back_marks.sql",
        cluster.0,
        now,
        latest_credible
    )
    .fetch_one(&mut *tx)
    .await?;
    // Up to here, the cluster is known to have been watched by a sound clock.
    let known_until = earliest_new_mark.unwrap_or(now);

    sqlx::query_file!(
        "backend/store/ingest/sql/take_back_history.sql",
        cluster.0,
        now,
        latest_credible,
        known_until
    )
    .execute(&mut *tx)
    .await?;

    let mut batch = Batch::load(&mut tx, cluster, &[]).await?;
    batch.objects.take_back(&mut tx, known_until, now).await?;
    batch.store(&mut tx).await?;

    discard_sums(&mut tx, cluster, now).await?;
    // Jobs are due by Postgres's clock, which may have been the wrong one.
    jobs::make_due(&mut tx).await?;
    tx.commit().await?;
    Ok(Outcome::Written)
}

/// Has the cluster's rollups made anew from its cost lines, and its pods packed again from today
/// on. All rollups go, because which hours they keep depends on Postgres's clock too.
async fn discard_sums(conn: &mut PgConnection, cluster: ClusterId, now: Time) -> Result<()> {
    // This statement locks the ledger. It comes by itself, so that the next one sees the rollups of
    // whoever held the lock before.
    sqlx::query!(
        "UPDATE ledgers
         SET rolled_until = DEFAULT,
             fees_stale = true,
             pods_summed_until = CASE
                 WHEN pods_summed_until > $2 THEN date_trunc('day', $2) ELSE pods_summed_until
             END,
             pods_packed_until = CASE
                 WHEN pods_packed_until > $2 THEN date_trunc('day', $2) ELSE pods_packed_until
             END
         WHERE cluster_id = $1",
        cluster.0,
        now,
    )
    .execute(&mut *conn)
    .await?;

    sqlx::query!(
        "WITH deleted_rollups AS (
             DELETE FROM rollups USING slices WHERE slices.id = slice_id AND cluster_id = $1
         ),
         deleted_runs AS (
             DELETE FROM packed_runs WHERE cluster_id = $1 AND ends_at >= date_trunc('day', $2::timestamptz)
         )
         DELETE FROM pod_sums USING objects
         WHERE objects.id = object_id AND cluster_id = $1
           AND starts_at >= date_trunc('day', $2::timestamptz)",
        cluster.0,
        now,
    )
    .execute(&mut *conn)
    .await?;
    stale::mark_all(conn, Some(cluster)).await
}
