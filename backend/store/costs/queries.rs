//! Reading costs.

use std::sync::Arc;

use futures::TryStreamExt;
use serde_json::{Value, json};
use sqlx::{Error, PgConnection, Result};

use crate::domain::base::reserved::NONE;
use crate::domain::base::time;
use crate::domain::costs::answer::{CostSum, Figures};
use crate::domain::costs::query::{CostFilter, CostQuery, MAX_SUMS};

/// `sqlx::query!` with the table `chosen`, which has the slices of level `$2` that a query's filter matches, with their attributes
/// in full. Clusters and pools go by id, so the query must come from [`CostQuery::by_id`].
/// It is no anti-join, of which the planner would expect almost nothing to be left.
macro_rules! query_chosen {
    ($query:expr, $sql:literal $(, $parameter:expr)* $(,)?) => {
        sqlx::query!(
            "WITH described AS (
                 SELECT s.*, attributes || jsonb_build_object('cluster', c.id, 'pool', pool_id, 'pool_name', attributes -> 'pool') AS all_attributes
                 FROM slices s JOIN clusters c ON c.id = s.cluster_id WHERE level = $2
             ), chosen AS MATERIALIZED (
                 SELECT id, cluster_id, currency, all_attributes FROM described WHERE $1::jsonb = '{}' OR (
                     SELECT bool_and(allowed @> jsonb_build_array(all_attributes -> dimension))
                     FROM jsonb_each($1) filter (dimension, allowed))
             ) " + $sql,
            parameter(&$query.filter),
            $query.level() as i32
            $(, $parameter)*
        )
    };
}

pub(crate) use query_chosen;

pub(super) fn parameter(filter: &CostFilter) -> Value {
    let allowed = |values: &[String]| {
        Value::from_iter(
            values
                .iter()
                .map(|value| json!((value != NONE).then_some(value))),
        )
    };
    filter
        .iter()
        .map(|(dimension, values)| (dimension.to_string(), allowed(values)))
        .collect()
}

/// The parts of an answer; past [`MAX_SUMS`], only some of them. It is one statement, so that they fit together.
/// The rollups are summed group by group, which takes half the time of one large aggregation. The planner drops
/// their spans that are empty.
pub async fn sums(conn: &mut PgConnection, query: &CostQuery) -> Result<Vec<CostSum>> {
    let (range, plan) = (query.range, query.plan(time::now()));
    let rows = query_chosen!(
        query,
        r#", grouped AS MATERIALIZED (
               SELECT id, currency, to_json(ARRAY(
                   SELECT all_attributes ->> name FROM unnest($3::text[]) WITH ORDINALITY dimension (name, place) ORDER BY place))::text AS key
               FROM chosen
           ), groups AS (
               SELECT key, currency, array_agg(id) AS ids FROM grouped GROUP BY 1, 2
           ), rolled AS (
               SELECT key, currency, sums.*, NULL::numeric AS billed FROM groups, LATERAL (
                   SELECT CASE WHEN $4 = 'millennium' THEN $5::timestamptz ELSE date_trunc($4, bucket) END AS at, sum(rate_seconds) AS rate_seconds,
                          sum(saved_rate_seconds) AS saved, sum(node_seconds) AS node_seconds, sum(extra_seconds) AS extra_seconds,
                          sum(guessed_rate_seconds) AS guessed
                   FROM (SELECT * FROM rollups WHERE $9::timestamptz < $10::timestamptz AND is_daily AND bucket >= $9 AND bucket < $10
                         UNION ALL SELECT * FROM rollups WHERE $7::timestamptz < $9 AND NOT is_daily AND bucket >= $7 AND bucket < $9
                         UNION ALL SELECT * FROM rollups WHERE $10 < $8::timestamptz AND NOT is_daily AND bucket >= $10 AND bucket < $8) r
                   WHERE slice_id = ANY(ids) AND (node_seconds <> 0 OR extra_seconds <> 0) GROUP BY 1
               ) sums
           ), on_bills AS (
               SELECT key, b.currency, CASE WHEN $4 = 'millennium' THEN $5 ELSE date_trunc($4, bucket) END, NULL::numeric, NULL::numeric, 0, 0, 0, sum(amount)
               FROM groups, (VALUES (true, $9, $10), (false, $5, $9), (false, $10, $6::timestamptz)) span (daily, since, until), LATERAL (
                   SELECT * FROM billed WHERE slice_id = ANY(ids) AND is_daily = daily AND bucket >= since AND bucket < until OFFSET 0
               ) b WHERE since < until GROUP BY 1, 2, 3
           ), lines AS (
               SELECT l.*, $5 AS since, $7 AS until FROM accrued_lines l WHERE $5 < $7 AND tstzrange(starts_at, ends_at) && tstzrange($5, $7)
               UNION ALL
               SELECT l.*, $8, $6 FROM accrued_lines l WHERE $8 < $6 AND tstzrange(starts_at, ends_at) && tstzrange($8, $6)
               UNION ALL
               SELECT l.*, greatest(rolled_until, $7), $8 FROM ledgers CROSS JOIN LATERAL (
                   SELECT * FROM accrued_lines WHERE cluster_id = ledgers.cluster_id AND coalesce(ends_at, 'infinity') > greatest(rolled_until, $7) OFFSET 0
               ) l WHERE greatest(rolled_until, $7) < $8 AND ledgers.cluster_id IN (SELECT cluster_id FROM chosen)
           ), pieces AS (
               SELECT slice_ids[$2] AS id, greatest(starts_at, since) AS starts_at, least(accrued_to, until) AS ends_at,
                      coalesce(sum(rate), 0) AS rate, coalesce(sum(saving), 0) AS saving,
                      coalesce(sum(rate) FILTER (WHERE is_guess(basis)), 0) AS guessed_rate,
                      count(*) FILTER (WHERE kind = 'compute') AS nodes, count(*) FILTER (WHERE kind <> 'compute') AS extras
               FROM lines WHERE greatest(starts_at, since) < least(accrued_to, until) GROUP BY 1, 2, 3
           ), unrolled AS (
               SELECT key, currency, CASE WHEN $4 = 'millennium' THEN $5 ELSE bucket END, sum(rate * seconds), sum(saving * seconds),
                      sum(nodes * seconds), sum(extras * seconds), sum(guessed_rate * seconds), NULL::numeric
               FROM pieces JOIN grouped USING (id),
                    generate_series(date_trunc($4, starts_at), ends_at - interval '1 second', ('1 ' || $4)::interval) bucket,
                    LATERAL (SELECT extract(epoch FROM least(ends_at, bucket + ('1 ' || $4)::interval) - greatest(starts_at, bucket))::bigint AS seconds) part
               GROUP BY 1, 2, 3
           )
           SELECT at AS "at!", key AS "key!", currency, rate_seconds, guessed AS "guessed!",
                  nullif(saved, 0) AS saved, billed, node_seconds::bigint AS "node_seconds!", extra_seconds::bigint AS "extra_seconds!"
           FROM (TABLE rolled UNION ALL TABLE on_bills UNION ALL TABLE unrolled) sums LIMIT $11"#,
        &query
            .group_by
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        query.step.map_or("millennium", |step| step.as_str()),
        range.from,
        range.to,
        plan.hours.from,
        plan.hours.to,
        plan.days.from,
        plan.days.to,
        MAX_SUMS as i64 + 1,
    );
    let (mut rows, mut sums) = (rows.fetch(conn), Vec::new());
    let (mut key, mut group) = (String::new(), Arc::default());
    while let Some(row) = rows.try_next().await? {
        // Most rows have the group of the one before.
        if row.key != key {
            group = serde_json::from_str(&row.key).map_err(|error| Error::Decode(error.into()))?;
            key = row.key;
        }
        let is_priced = row.currency.is_some();
        let figures = Figures {
            rate_seconds: row.rate_seconds.filter(|_| is_priced),
            guessed_rate_seconds: row.guessed,
            saved_rate_seconds: row.saved,
            billed: row.billed,
            node_seconds: row.node_seconds,
            unpriced_seconds: if is_priced { 0 } else { row.node_seconds },
            unpriced_extra_seconds: if is_priced { 0 } else { row.extra_seconds },
        };
        sums.push(CostSum {
            at: row.at,
            group: Arc::clone(&group),
            currency: row.currency,
            figures,
        });
    }
    Ok(sums)
}
