//! Keeping the rollups.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::store::costs::fees;

/// `sqlx::query!` that adds `sign` times each row of the table `pieces` to the rollups.
/// Hours are kept a day longer than queries rely on them. Rows are sorted, so that those which are read together lie together.
macro_rules! roll_up {
    ($pieces:literal $(, $parameter:expr)* $(,)?) => {
        sqlx::query!(
            $pieces + ", sums AS (
                SELECT is_daily, bucket, slice_ids, kind = 'compute' AS is_node, sum(seconds) AS seconds,
                       coalesce(sum(rate * seconds), 0) AS rate_seconds, coalesce(sum(saving * seconds), 0) AS saved,
                       coalesce(sum(rate * seconds) FILTER (WHERE is_guess(basis)), 0) AS guessed
                FROM pieces,
                     (VALUES (true, 'day', interval '1 day', '-infinity'), (false, 'hour', '1 hour', now() - interval '36 days'))
                         step (is_daily, unit, length, oldest),
                     generate_series(date_trunc(unit, greatest(starts_at, oldest)), ends_at - interval '1 second', length) bucket,
                     LATERAL (SELECT sign * extract(epoch FROM least(ends_at, bucket + length) - greatest(starts_at, bucket))::bigint AS seconds) part
                WHERE starts_at < ends_at GROUP BY 1, 2, 3, 4
            )
            INSERT INTO rollups AS old
            SELECT slice_id, is_daily, bucket, sum(rate_seconds), sum(saved),
                   coalesce(sum(seconds) FILTER (WHERE is_node), 0), coalesce(sum(seconds) FILTER (WHERE NOT is_node), 0),
                   sum(guessed)
            FROM sums, unnest(slice_ids) slice_id GROUP BY 1, 2, 3 ORDER BY 2, 1, 3
            ON CONFLICT (slice_id, is_daily, bucket) DO UPDATE SET
                rate_seconds = old.rate_seconds + excluded.rate_seconds, saved_rate_seconds = old.saved_rate_seconds + excluded.saved_rate_seconds,
                node_seconds = old.node_seconds + excluded.node_seconds, extra_seconds = old.extra_seconds + excluded.extra_seconds,
                guessed_rate_seconds = old.guessed_rate_seconds + excluded.guessed_rate_seconds"
            $(, $parameter)*
        )
    };
}

pub(crate) use roll_up;

/// Brings one cluster's fees and mark up to date, if any needs that. Needs a transaction.
pub async fn advance_one(conn: &mut PgConnection) -> Result<bool> {
    let due = sqlx::query!(
        r#"SELECT l.cluster_id AS "cluster: ClusterId", date_trunc('hour', w.watched_until) AS until
           FROM ledgers l LEFT JOIN watches w ON w.cluster_id = l.cluster_id AND w.resource = 'nodes'
           WHERE fees_stale OR date_trunc('hour', w.watched_until) > rolled_until
           ORDER BY rolled_until LIMIT 1 FOR NO KEY UPDATE OF l SKIP LOCKED"#
    );
    let Some(due) = due.fetch_optional(&mut *conn).await? else {
        return Ok(false);
    };
    fees::rewrite(conn, due.cluster).await?;
    roll_up!(
        "WITH mark AS (SELECT rolled_until FROM ledgers WHERE cluster_id = $1),
         moved AS (UPDATE ledgers SET rolled_until = greatest(rolled_until, $2), fees_stale = false WHERE cluster_id = $1),
         pieces AS (
             SELECT slice_ids, kind, rate, saving, basis, greatest(starts_at, (TABLE mark)) AS starts_at, least(ends_at, $2) AS ends_at, count(*) AS sign
             FROM cost_lines WHERE cluster_id = $1 AND coalesce(ends_at, 'infinity') > (TABLE mark) AND starts_at < $2 GROUP BY 1, 2, 3, 4, 5, 6, 7
         )",
        due.cluster.0,
        due.until,
    )
    .execute(conn)
    .await?;
    Ok(true)
}

/// Empties the rollups. Queries read the lines until [`advance_one`] has filled them again. Needs a transaction.
pub async fn rebuild(conn: &mut PgConnection) -> Result<()> {
    // By itself, so that the deletion sees the rollups of whoever it has waited for.
    sqlx::query!("SELECT FROM ledgers ORDER BY cluster_id FOR NO KEY UPDATE")
        .execute(&mut *conn)
        .await?;
    sqlx::query!(
        "WITH emptied AS (DELETE FROM rollups) UPDATE ledgers SET rolled_until = '-infinity'"
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn forget_hours(conn: &mut PgConnection) -> Result<()> {
    sqlx::query!("DELETE FROM rollups WHERE NOT is_daily AND bucket < now() - interval '37 days'")
        .execute(conn)
        .await
        .map(drop)
}
