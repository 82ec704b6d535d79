//! Figures about launches and removals.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, PoolId};
use crate::domain::base::sight::Sight;
use crate::domain::base::time::{Range, Time};
use crate::domain::history::cause::{EndKind, StartKind};
use crate::domain::history::view::{Activity, Dimension, LaunchStats, Percentiles, Step};
use crate::store::nodes::selection::{Selection, query_matching};

/// Launches and removals in the range, by bucket and cause. A node that went in a gap counts at the gap's end.
pub async fn activity(
    conn: &mut PgConnection,
    selection: &Selection,
    sight: &Sight,
    range: Range,
    step: Step,
) -> Result<Vec<Activity>> {
    let rows = query_matching!(
        selection,
        r#"SELECT date_trunc($4, started_at) AS "start!", start_kind AS "start_cause?: StartKind",
                  NULL AS "end_cause?: EndKind", count(*) AS "nodes!"
           FROM matching WHERE started_at >= $2 AND started_at < $3 GROUP BY 1, 2
           UNION ALL
           SELECT date_trunc($4, ended_at), NULL, end_kind, count(*)
           FROM matching WHERE ended_at >= $2 AND ended_at < $3 GROUP BY 1, 3"#,
        range.from,
        range.to,
        step.as_str(),
    );
    let rows = rows.fetch_all(conn).await?.into_iter();
    let bucket = |start: Time| Range {
        from: start.max(range.from),
        to: range.to.min(start + step.length()),
    };
    Ok(rows
        .map(|row| Activity {
            start: row.start,
            start_cause: row.start_cause,
            end_cause: row.end_cause,
            nodes: row.nodes,
            unwatched_hours: sight.unwatched_hours(None, bucket(row.start)),
        })
        .collect())
}

/// Of the whole fleet's launches in a range.
pub async fn time_to_ready(conn: &mut PgConnection, range: Range) -> Result<Percentiles> {
    let seconds = sqlx::query_scalar!(
        "SELECT percentile_disc('{0.5, 0.95}'::float8[]) WITHIN GROUP (ORDER BY seconds_to_ready) FROM nodes
         WHERE started_at >= $1 AND started_at < $2 AND seconds_to_ready IS NOT NULL",
        range.from,
        range.to,
    );
    seconds.fetch_one(conn).await.map(percentiles)
}

fn percentiles(values: Option<Vec<i64>>) -> Percentiles {
    let mut values = values.into_iter().flatten();
    Percentiles {
        p50: values.next(),
        p95: values.next(),
    }
}

/// The caller adds the unwatched time.
pub async fn launch_stats(
    conn: &mut PgConnection,
    selection: &Selection,
    range: Range,
    group_by: Option<Dimension>,
) -> Result<Vec<LaunchStats>> {
    let rows = query_matching!(
        selection,
        r#", facts AS (
               SELECT n.*, CASE $4::text
                          WHEN 'pool' THEN (SELECT name FROM pools WHERE id = n.pool_id)
                          WHEN 'cluster' THEN (SELECT name FROM clusters WHERE id = n.cluster_id)
                          WHEN 'instance_type' THEN instance_type WHEN 'zone' THEN zone WHEN 'image' THEN image
                          WHEN 'capacity_type' THEN capacity_type
                      END AS grouped,
                      CASE WHEN $4 IN ('pool', 'cluster') THEN cluster_id END AS grouped_cluster,
                      CASE WHEN $4 = 'pool' THEN pool_id END AS grouped_pool,
                      started_at >= $2 AND started_at < $3 AS began,
                      ended_at >= $2 AND ended_at < $3 AND registered_at IS NOT NULL AS lived
               FROM matching n
               WHERE started_at >= $2 AND started_at < $3 OR ended_at >= $2 AND ended_at < $3
           )
           SELECT grouped, grouped_cluster AS "cluster_id: ClusterId", grouped_pool AS "pool_id: PoolId",
                  (SELECT name FROM clusters WHERE id = grouped_cluster) AS cluster,
                  count(*) FILTER (WHERE began) AS "launches!",
                  count(*) FILTER (WHERE began AND end_kind IN ('no-capacity', 'launch-failed', 'never-registered')) AS "failed!",
                  count(*) FILTER (WHERE lived AND capacity_type IN ('spot', 'preemptible')) AS "spot_ended!",
                  count(*) FILTER (WHERE lived AND capacity_type IN ('spot', 'preemptible') AND end_kind = 'spot-interrupted') AS "interrupted!",
                  count(*) FILTER (WHERE lived AND capacity_type IN ('spot', 'preemptible') AND coalesce(end_kind, 'unknown') = 'unknown') AS "unexplained!",
                  percentile_disc('{0.5, 0.95}'::float8[]) WITHIN GROUP (ORDER BY seconds_to_ready) FILTER (WHERE began) AS ready,
                  percentile_disc('{0.5, 0.95}'::float8[]) WITHIN GROUP (ORDER BY extract(epoch FROM launched_at - requested_at)::bigint)
                      FILTER (WHERE began AND seconds_to_ready IS NOT NULL) AS launching,
                  percentile_disc('{0.5, 0.95}'::float8[]) WITHIN GROUP (ORDER BY extract(epoch FROM registered_at - launched_at)::bigint)
                      FILTER (WHERE began AND seconds_to_ready IS NOT NULL) AS registering,
                  percentile_disc('{0.5, 0.95}'::float8[]) WITHIN GROUP (ORDER BY extract(epoch FROM ready_at - registered_at)::bigint)
                      FILTER (WHERE began AND seconds_to_ready IS NOT NULL) AS initialising,
                  percentile_disc('{0.5, 0.95}'::float8[]) WITHIN GROUP (ORDER BY extract(epoch FROM ended_at - started_at)::bigint)
                      FILTER (WHERE lived AND ended_after IS NULL) AS lifetime,
                  percentile_disc('{0.5, 0.95}'::float8[]) WITHIN GROUP (ORDER BY extract(epoch FROM ended_at - started_at)::bigint)
                      FILTER (WHERE lived AND ended_after IS NULL AND end_kind = 'spot-interrupted') AS interrupted_lifetime
           FROM facts GROUP BY grouped, grouped_cluster, grouped_pool ORDER BY grouped, cluster"#,
        range.from,
        range.to,
        group_by.map(Dimension::as_str),
    );
    let rate = |part: i64, whole: i64| (whole > 0).then(|| part as f64 / whole as f64);
    let stats = rows
        .fetch_all(conn)
        .await?
        .into_iter()
        .map(|row| LaunchStats {
            group: row.grouped,
            cluster: row.cluster,
            cluster_id: row.cluster_id,
            pool_id: row.pool_id,
            launches: row.launches,
            failed_launches: row.failed,
            failure_rate: rate(row.failed, row.launches),
            time_to_ready: percentiles(row.ready),
            requested_to_launched: percentiles(row.launching),
            launched_to_registered: percentiles(row.registering),
            registered_to_ready: percentiles(row.initialising),
            spot_ended: row.spot_ended,
            spot_interrupted: row.interrupted,
            spot_ended_unexplained: row.unexplained,
            interruption_rate: rate(row.interrupted, row.spot_ended)
                .filter(|_| row.interrupted > 0 || row.unexplained == 0),
            lifetime: percentiles(row.lifetime),
            interrupted_lifetime: percentiles(row.interrupted_lifetime),
            ..LaunchStats::default()
        });
    Ok(stats.collect())
}
