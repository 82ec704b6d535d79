//! Making the stale rollups of pods and churn anew, a little at a time.
//!
//! No collector waits for this. The stale spans are taken before the loads are read, so a change
//! that the loads miss leaves its span behind, and is made up for by a later step.

use std::pin::pin;

use futures::TryStreamExt;
use sqlx::{Error, PgConnection, Result};

use crate::domain::allocation::builder::{self, Builder, ClusterSlices};
use crate::domain::allocation::period::Period;
use crate::domain::allocation::rollup::{Detail, FORMAT};
use crate::domain::allocation::work::Work;
use crate::domain::base::ids::{ClusterId, SliceId};
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::plan::Level;
use crate::domain::records::record::NodeRecord;
use crate::store::allocation::loads::{self, Wanted};
use crate::store::allocation::rollups::{self, Span};
use crate::store::costs::churn;
use crate::store::costs::pricing::off_runtime;
use crate::store::postgres::columns::column;

/// Does one piece of work for one cluster. Returns false if no cluster needs any.
/// It needs a transaction.
pub async fn advance_one(conn: &mut PgConnection) -> Result<bool> {
    sqlx::query!(
        "INSERT INTO allocations (cluster_id)
         SELECT cluster_id FROM ledgers EXCEPT SELECT cluster_id FROM allocations
         ON CONFLICT DO NOTHING"
    )
    .execute(&mut *conn)
    .await?;
    let due = sqlx::query_file!(
        "backend/store/allocation/sql/take_due.sql",
        FORMAT,
        NodeRecord::VERSION
    )
    .fetch_optional(&mut *conn)
    .await?;
    let Some(due) = due else {
        return Ok(false);
    };

    let cluster = due.cluster;
    let allocated_until = due.target.max(due.allocated_until.unwrap_or(due.target));
    let mut stale = take_stale(conn, cluster, allocated_until).await?;
    let unallocated_from = match due.allocated_until {
        Some(until) => until,
        None => start_anew(conn, cluster).await?.unwrap_or(allocated_until),
    };
    stale.push(Range {
        from: unallocated_from,
        to: allocated_until,
    });
    let stale = Range::merged(stale);

    let mut still_stale = Vec::new();
    if let Some(work) = Work::next(&stale, allocated_until, due.now) {
        sum_up(conn, cluster, work).await?;
        for span in stale {
            still_stale.extend(span.without(&[work.range()]));
        }
        for week in work.completed_weeks(&still_stale, allocated_until) {
            sum_week(conn, cluster, week).await?;
        }
    }
    note_progress(conn, cluster, allocated_until, &still_stale).await?;
    Ok(true)
}

/// Deletes a cluster's stale spans, and returns their parts before an instant. What lies after it
/// has no rollups yet.
async fn take_stale(
    conn: &mut PgConnection,
    cluster: ClusterId,
    until: Time,
) -> Result<Vec<Range>> {
    sqlx::query_as!(
        Range,
        r#"DELETE FROM stale_spans WHERE cluster_id = $1
           RETURNING starts_at AS "from", least(ends_at, $2) AS "to!""#,
        cluster.0,
        until,
    )
    .fetch_all(conn)
    .await
}

/// Deletes all of a cluster's rollups, and returns when its first cost or node began.
async fn start_anew(conn: &mut PgConnection, cluster: ClusterId) -> Result<Option<Time>> {
    sqlx::query_scalar!(
        "WITH of_pods AS (DELETE FROM pod_rollups WHERE cluster_id = $1),
              of_churn AS (DELETE FROM churn_rollups WHERE cluster_id = $1)
         SELECT min(starts_at) FROM cost_lines WHERE cluster_id = $1",
        cluster.0,
    )
    .fetch_one(conn)
    .await
}

async fn sum_up(conn: &mut PgConnection, cluster: ClusterId, work: Work) -> Result<()> {
    let builder = split_loads(conn, cluster, work).await?;
    let slices = cluster_slices(conn, cluster).await?;
    let rollups = off_runtime(move || builder.finish(&slices))
        .await?
        .map_err(|error| Error::Encode(error.into()))?;
    rollups::delete(conn, cluster, Period::Day, work.days).await?;
    rollups::delete(conn, cluster, Period::Hour, work.hours).await?;
    rollups::add(conn, cluster, &rollups).await?;

    if let Some(days) = work.whole_days() {
        churn::sum_days(conn, cluster, days).await?;
    }
    Ok(())
}

async fn sum_week(conn: &mut PgConnection, cluster: ClusterId, week: Range) -> Result<()> {
    let mut of_week = Vec::new();
    for detail in Detail::OF_DAYS {
        let days = Span {
            cluster,
            detail,
            period: Period::Day,
            starts: week,
        };
        let bodies = rollups::stream(conn, &[days], None).map_ok(|found| found.body);
        let bodies: Vec<_> = bodies.try_collect().await?;
        let summed = off_runtime(move || builder::sum_week(detail, week.from, &bodies)).await?;
        of_week.extend(summed.map_err(|error| Error::Decode(error.into()))?);
    }
    rollups::delete(conn, cluster, Period::Week, week).await?;
    rollups::add(conn, cluster, &of_week).await
}

async fn cluster_slices(conn: &mut PgConnection, cluster: ClusterId) -> Result<ClusterSlices> {
    let rows = sqlx::query!(
        "SELECT of_pool.id AS of_pool, of_cluster.id AS of_cluster
         FROM slices of_pool JOIN slices of_cluster USING (cluster_id)
         WHERE cluster_id = $1 AND of_pool.level = $2 AND of_cluster.level = $3
           AND of_pool.currency IS NOT DISTINCT FROM of_cluster.currency",
        cluster.0,
        Level::Pool as i32,
        Level::Cluster as i32,
    )
    .fetch_all(conn)
    .await?;
    let slices = rows
        .iter()
        .map(|row| (SliceId(row.of_pool), SliceId(row.of_cluster)));
    Ok(slices.collect())
}

async fn split_loads(conn: &mut PgConnection, cluster: ClusterId, work: Work) -> Result<Builder> {
    let wanted = Wanted {
        clusters: &[cluster],
        range: work.range(),
        level: Level::Pool,
        slices: None,
        nodes: None,
    };
    let mut builder = Builder::new(work);
    let mut loads = pin!(loads::stream(conn, &wanted));
    while let Some(found) = loads.try_next().await? {
        found.load.split(|piece| builder.add(piece));
        // Rows are mostly at hand already, so without this nothing else would get to run.
        tokio::task::yield_now().await;
    }
    Ok(builder)
}

async fn note_progress(
    conn: &mut PgConnection,
    cluster: ClusterId,
    allocated_until: Time,
    still_stale: &[Range],
) -> Result<()> {
    sqlx::query!(
        "WITH kept_spans AS (
             INSERT INTO stale_spans (cluster_id, starts_at, ends_at)
             SELECT $1, span.* FROM unnest($2::timestamptz[], $3::timestamptz[]) AS span
         )
         UPDATE allocations SET allocated_until = $4, format = $5, worked_at = clock_timestamp()
         WHERE cluster_id = $1",
        cluster.0,
        &column(still_stale, |span| span.from),
        &column(still_stale, |span| span.to),
        allocated_until,
        FORMAT,
    )
    .execute(conn)
    .await?;
    Ok(())
}
