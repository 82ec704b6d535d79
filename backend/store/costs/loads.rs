//! Reading each node's cost lines with its pods, and summing the pod runs that are no longer kept.

use std::pin::pin;

use chrono::TimeDelta;
use futures::{Stream, TryStreamExt};
use serde_json::{Value, json};
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::allocation::{Line, Load};
use crate::domain::costs::query::{Attribute, CostFilter, CostQuery};
use crate::domain::costs::shares::{Capacity, Run, Share};
use crate::store::costs::queries::{parameter, query_chosen};

/// For a query that has no dimension of pods. A cluster's fees come without a node.
pub fn stream<'a>(
    conn: &'a mut PgConnection,
    query: &CostQuery,
) -> impl Stream<Item = Result<(Option<NodeId>, Load)>> + use<'a> {
    let rows = query_chosen!(
        query,
        r#", grouped AS MATERIALIZED (
               SELECT id, ARRAY(SELECT all_attributes ->> name FROM unnest($3::text[]) WITH ORDINALITY dimension (name, place) ORDER BY place) AS key
               FROM chosen
           ), billed AS (
               SELECT cluster_id, node_id, json_agg(json_build_array(
                   key, currency, ARRAY[greatest(starts_at, $4), least(accrued_to, $5)], kind = 'compute', coalesce(rate, 0)::text, coalesce(saving, 0)::text,
                   is_guess(basis))) AS lines
               FROM accrued_lines JOIN grouped ON id = slice_ids[$2]
               WHERE tstzrange(starts_at, ends_at) && tstzrange($4, $5) AND greatest(starts_at, $4) < least(accrued_to, $5) GROUP BY 1, 2
           ), watched AS MATERIALIZED (
               SELECT l.cluster_id, greatest(pods_summed_until, $4) AS since, blind_from, (
                   SELECT coalesce(json_agg(ARRAY[greatest(starts_at, $4), ends_at]), '[]') FROM (
                       SELECT starts_at, ends_at FROM gaps WHERE cluster_id = l.cluster_id AND resource = 'pods' AND ends_at > $4
                       UNION ALL SELECT blind_from, $5 WHERE blind_from < $5) gap
               ) AS unwatched
               FROM ledgers l LEFT JOIN watches w ON w.cluster_id = l.cluster_id AND resource = 'pods',
                    LATERAL (SELECT CASE WHEN state = 'ok' THEN $5 ELSE least(greatest(watched_until, $4), $5) END AS blind_from) blind
           )
           SELECT n.id AS "id?: NodeId", lines AS "lines!: Json<Vec<Line>>", unwatched AS "unwatched!: Json<Vec<Range>>",
                  CASE WHEN n.cpu_millis IS NOT NULL OR n.id IS NOT NULL AND n.registered_at IS NULL THEN json_build_array(
                      ARRAY[coalesce(cpu_millis, 0), coalesce(memory_bytes, 0), coalesce(gpus, 0)],
                      CASE WHEN provisioner = 'fargate' THEN '{0,0,0}' ELSE ARRAY[coalesce(cpu_millis, 0), coalesce(memory_bytes, 0), coalesce(n.gpu_slices, 7::bigint * greatest(gpu_slots, gpus, 0))] END
                  ) END AS "capacity: Json<Capacity>",
                  (SELECT coalesce(json_agg(json_build_array(workload, during, ARRAY[coalesce(p.cpu_millis, 0), coalesce(p.memory_bytes, 0), coalesce(p.gpu_slices, 7::bigint * p.gpus, 0)])), '[]')
                   FROM objects o JOIN pods p ON object_id = o.id,
                        LATERAL (SELECT ARRAY[greatest(scheduled_at, since), least(coalesce(p.ended_at, blind_from), $5)] AS during) run
                   WHERE o.node_id = n.id AND coalesce(p.ended_at, 'infinity') > since AND during[1] < during[2]) AS "runs!: Json<Vec<Run>>",
                  (SELECT coalesce(json_agg(json_build_array(key, ARRAY[starts_at, ends_at], value)), '[]')
                   FROM objects o JOIN pod_sums ON object_id = o.id, jsonb_each(shares)
                   WHERE since > $4 AND o.node_id = n.id AND starts_at > $4 - interval '1 day' AND starts_at < $5) AS "summed!: Json<Vec<Share>>"
           FROM billed JOIN watched USING (cluster_id) LEFT JOIN nodes n ON n.id = node_id"#,
        &query
            .group_by
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        query.range.from,
        query.range.to,
    );
    rows.fetch(conn).map_ok(|row| {
        let capacity = row.capacity.map(|capacity| capacity.0);
        (
            row.id,
            Load {
                capacity,
                lines: row.lines.0,
                runs: row.runs.0,
                summed: row.summed.0,
                unwatched: row.unwatched.0,
            },
        )
    })
}

/// Sums one cluster's oldest day of pod runs from before `cutoff`, and deletes those that no receipt shows.
/// Says how many, or `None` if no day is due. Needs a transaction.
pub async fn sum_one_day(conn: &mut PgConnection, cutoff: Time) -> Result<Option<u64>> {
    let due = sqlx::query!(
        r#"SELECT cluster_id AS "cluster: ClusterId", day AS "day!", pods_summed_until FROM ledgers l, LATERAL (
               SELECT coalesce(pods_summed_until, (SELECT date_trunc('day', min(created_at)) FROM pods WHERE cluster_id = l.cluster_id)) AS day
           ) oldest
           WHERE day + interval '1 day' <= least($1, (
               SELECT min(coalesce(watched_until, '-infinity')) FROM watches WHERE cluster_id = l.cluster_id AND resource IN ('nodes', 'pods')))
           LIMIT 1 FOR NO KEY UPDATE OF l"#,
        cutoff,
    );
    let Some(due) = due.fetch_optional(&mut *conn).await? else {
        return Ok(None);
    };
    let day = Range {
        from: due.day,
        to: due.day + TimeDelta::days(1),
    };
    let filter = CostFilter::from([(Attribute::Cluster.into(), vec![due.cluster.to_string()])]);
    let mut sums = Vec::new();
    {
        let mut loads = pin!(stream(
            conn,
            &CostQuery {
                range: day,
                step: None,
                group_by: Vec::new(),
                filter
            }
        ));
        while let Some((node, load)) = loads.try_next().await? {
            let row = |(part, shares): (Range, _)| json!({"object_id": node, "starts_at": part.from, "ends_at": part.to, "shares": shares});
            sums.extend(load.averages(day).into_iter().map(row));
        }
    }
    let deleted = sqlx::query!(
        "WITH summed AS (INSERT INTO pod_sums SELECT * FROM jsonb_populate_recordset(NULL::pod_sums, $2)),
              moved AS (UPDATE ledgers SET pods_summed_until = $4 WHERE cluster_id = $1)
         DELETE FROM pods p WHERE cluster_id = $1 AND ended_at >= coalesce($3::timestamptz, '-infinity') AND ended_at < $4
             AND NOT EXISTS (SELECT FROM events e JOIN citations ON event_id = e.id WHERE subject_id = p.id)
             AND NOT EXISTS (SELECT FROM pod_citations WHERE pod_id = p.id)
             AND NOT EXISTS (
                 SELECT FROM objects o JOIN nodes n ON n.id = o.node_id
                 WHERE o.id = p.object_id AND is_workload AND ended_with(p, coalesce(n.removed_at, n.draining_at)))",
        due.cluster.0,
        Value::from(sums),
        due.pods_summed_until,
        day.to,
    );
    Ok(Some(deleted.execute(conn).await?.rows_affected()))
}
