//! Reading and writing the rows of the table `pod_rollups`.

use futures::{Stream, TryStreamExt};
use sqlx::{PgConnection, Result};

use crate::domain::allocation::period::Period;
use crate::domain::allocation::rollup::{Detail, Rollup};
use crate::domain::allocation::work::DAYS_WITH_HOURS_KEPT;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::{Range, Time};
use crate::store::postgres::columns::column;

/// How many rows one statement adds.
const ROWS_AT_ONCE: usize = 500;

/// The rollups of one kind whose buckets start in a range.
pub struct Span {
    pub cluster: ClusterId,
    pub detail: Detail,
    pub period: Period,
    pub starts: Range,
}

pub struct Found {
    /// The place of its span among those that were asked for.
    pub span: usize,
    pub bucket: Time,
    pub body: Vec<u8>,
}

pub fn stream<'a>(
    conn: &'a mut PgConnection,
    spans: &[Span],
    only_namespaces: Option<&[String]>,
) -> impl Stream<Item = Result<Found>> + use<'a> {
    sqlx::query_file!(
        "backend/store/allocation/sql/rollups.sql",
        &column(spans, |span| span.cluster.0),
        &column(spans, |span| span.detail.as_str()) as &[&str],
        &column(spans, |span| span.period.as_str()) as &[&str],
        &column(spans, |span| span.starts.from),
        &column(spans, |span| span.starts.to),
        only_namespaces,
    )
    .fetch(conn)
    .map_ok(|row| Found {
        span: row.span as usize - 1,
        bucket: row.bucket,
        body: row.body,
    })
}

/// Deletes a cluster's rollups of one period, in all details, whose buckets start in a range.
pub async fn delete(
    conn: &mut PgConnection,
    cluster: ClusterId,
    period: Period,
    starts: Range,
) -> Result<()> {
    // Naming every detail lets the planner follow the index to the buckets.
    sqlx::query!(
        "DELETE FROM pod_rollups
         WHERE cluster_id = $1 AND detail = ANY($2) AND period = $3
           AND bucket >= $4 AND bucket < $5",
        cluster.0,
        &column(Detail::ALL, |detail| detail.as_str()) as &[&str],
        period.as_str(),
        starts.from,
        starts.to,
    )
    .execute(conn)
    .await?;
    Ok(())
}

pub async fn add(conn: &mut PgConnection, cluster: ClusterId, rollups: &[Rollup]) -> Result<()> {
    for rows in rollups.chunks(ROWS_AT_ONCE) {
        sqlx::query!(
            "INSERT INTO pod_rollups (cluster_id, detail, period, bucket, namespace, body)
             SELECT $1::uuid, rollup.* FROM unnest(
                 $2::text[], $3::text[], $4::timestamptz[], $5::text[], $6::bytea[]
             ) AS rollup",
            cluster.0,
            &column(rows, |row| row.detail.as_str()) as &[&str],
            &column(rows, |row| row.period.as_str()) as &[&str],
            &column(rows, |row| row.bucket),
            &column(rows, |row| row.namespace.as_str()) as &[&str],
            &column(rows, |row| row.body.as_slice()) as &[&[u8]],
        )
        .execute(&mut *conn)
        .await?;
    }
    Ok(())
}

/// Deletes the hourly rollups that are too old to be written or read. The others stay.
pub async fn forget_hours(conn: &mut PgConnection) -> Result<()> {
    sqlx::query!(
        "DELETE FROM pod_rollups
         WHERE cluster_id = ANY(ARRAY(SELECT cluster_id FROM allocations)) AND detail = ANY($1)
           AND period = 'hour' AND bucket < now() - make_interval(days => $2)",
        &column(Detail::ALL, |detail| detail.as_str()) as &[&str],
        DAYS_WITH_HOURS_KEPT as i32,
    )
    .execute(conn)
    .await?;
    Ok(())
}
