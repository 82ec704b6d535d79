//! Reading costs.

use serde_json::{Value, json};

use crate::{
    domain::{
        cost::query::{CostFilter, CostQuery, CostSum, Figures, MAX_POINTS},
        money::{Amounts, Money},
        time,
    },
    store::{Conn, Result},
};

/// `sqlx::query!` with the table `chosen`, which has the slices that a filter matches, with their attributes in full.
/// A cluster or pool matches by name or by id. It is no anti-join, of which the planner would expect almost nothing to be left.
macro_rules! query_chosen {
    ($filter:expr, $is_coarse:expr, $sql:literal $(, $parameter:expr)* $(,)?) => {
        sqlx::query!(
            "WITH named AS (
                 SELECT s.*, attributes || jsonb_build_object('cluster', c.name) AS all_attributes
                 FROM slices s JOIN clusters c ON c.id = s.cluster_id WHERE is_coarse = $2
             ), chosen AS MATERIALIZED (
                 SELECT id, currency, all_attributes FROM named WHERE $1::jsonb = '{}' OR (
                     SELECT bool_and(allowed ?| ARRAY[all_attributes ->> dimension, CASE dimension WHEN 'cluster' THEN cluster_id WHEN 'pool' THEN pool_id END::text])
                     FROM jsonb_each($1) filter (dimension, allowed))
             ) " + $sql,
            parameter($filter),
            $is_coarse
            $(, $parameter)*
        )
    };
}

pub(super) use query_chosen;

pub(super) fn parameter(filter: &CostFilter) -> Value {
    filter.iter().map(|(dimension, values)| (dimension.to_string(), json!(values))).collect()
}

/// The parts of an answer; past [`MAX_POINTS`], only some of them. It is one statement, so that they fit together.
pub async fn sums(conn: &mut Conn, query: &CostQuery) -> Result<Vec<CostSum>> {
    let (range, plan) = (query.range, query.plan(time::now()));
    let rows = query_chosen!(
        &query.filter,
        query.is_coarse(),
        r#", grouped AS MATERIALIZED (
               SELECT *, dense_rank() OVER (ORDER BY key, currency) AS number FROM (
                   SELECT id, currency, ARRAY(SELECT all_attributes ->> name FROM unnest($3::text[]) WITH ORDINALITY dimension (name, place) ORDER BY place) AS key
                   FROM chosen) keyed
           ), lines AS (
               SELECT l.*, $5::timestamptz AS since, $7::timestamptz AS until FROM accrued_lines l WHERE $5 < $7 AND tstzrange(starts_at, ends_at) && tstzrange($5, $7)
               UNION ALL
               SELECT l.*, $8::timestamptz, $6::timestamptz FROM accrued_lines l WHERE $8 < $6 AND tstzrange(starts_at, ends_at) && tstzrange($8, $6)
               UNION ALL
               SELECT l.*, greatest(rolled_until, $7), $8 FROM ledgers CROSS JOIN LATERAL (
                   SELECT * FROM accrued_lines WHERE cluster_id = ledgers.cluster_id AND coalesce(ends_at, 'infinity') > greatest(rolled_until, $7) OFFSET 0
               ) l WHERE greatest(rolled_until, $7) < $8
           ), pieces AS (
               SELECT CASE WHEN $2 THEN coarse_id ELSE slice_id END AS slice_id, greatest(starts_at, since) AS starts_at, least(accrued_to, until) AS ends_at,
                      coalesce(sum(rate), 0) AS rate, coalesce(sum(saving), 0) AS saving,
                      count(*) FILTER (WHERE kind = 'compute') AS nodes, count(*) FILTER (WHERE kind <> 'compute') AS extras
               FROM lines WHERE greatest(starts_at, since) < least(accrued_to, until) GROUP BY 1, 2, 3
           ), parts AS (
               SELECT bucket, slice_id, rate * seconds AS rate_seconds, saving * seconds AS saved_rate_seconds,
                      nodes * seconds AS node_seconds, extras * seconds AS extra_seconds, NULL::numeric AS amount, NULL::text AS billed_in
               FROM pieces, generate_series(date_trunc($4, starts_at), ends_at - interval '1 second', ('1 ' || $4)::interval) bucket,
                    LATERAL (SELECT extract(epoch FROM least(ends_at, bucket + ('1 ' || $4)::interval) - greatest(starts_at, bucket))::bigint AS seconds) part
               UNION ALL
               SELECT bucket, slice_id, rate_seconds, saved_rate_seconds, node_seconds, extra_seconds, NULL, NULL FROM rollups
               WHERE is_coarse = $2 AND (node_seconds <> 0 OR extra_seconds <> 0) AND (
                   is_daily AND bucket >= $9 AND bucket < $10 OR NOT is_daily AND (bucket >= $7 AND bucket < $9 OR bucket >= $10 AND bucket < $8))
               UNION ALL
               SELECT bucket, slice_id, NULL, NULL, 0, 0, amount, currency FROM billed
               WHERE is_coarse = $2 AND (
                   is_daily AND bucket >= $9 AND bucket < $10 OR NOT is_daily AND (bucket >= $5 AND bucket < $9 OR bucket >= $10 AND bucket < $6))
           ), by_group AS (
               SELECT CASE WHEN $4 = 'millennium' THEN $5 ELSE date_trunc($4, bucket) END AS at, number, billed_in, sum(rate_seconds) AS rate_seconds,
                      sum(saved_rate_seconds) AS saved, sum(amount) AS billed, sum(node_seconds)::bigint AS node_seconds, sum(extra_seconds)::bigint AS extra_seconds
               FROM parts JOIN grouped ON id = slice_id GROUP BY 1, 2, 3
           )
           SELECT at AS "at!", key AS "key!: Vec<Option<String>>", coalesce(billed_in, currency) AS currency,
                  CASE WHEN currency IS NOT NULL THEN rate_seconds END AS rate_seconds, nullif(saved, 0) AS saved, billed, node_seconds AS "node_seconds!",
                  CASE WHEN currency IS NULL THEN node_seconds ELSE 0 END AS "unpriced!", CASE WHEN currency IS NULL THEN extra_seconds ELSE 0 END AS "unpriced_extra!"
           FROM by_group JOIN (SELECT DISTINCT ON (number) number, key, currency FROM grouped) groups USING (number) LIMIT $11"#,
        &query.group_by.iter().map(ToString::to_string).collect::<Vec<_>>(),
        query.step.map_or("millennium", |step| step.as_str()),
        range.from,
        range.to,
        plan.hours.from,
        plan.hours.to,
        plan.days.from,
        plan.days.to,
        2 * MAX_POINTS + 1,
    );
    let sums = rows.fetch_all(conn).await?.into_iter().map(|row| CostSum {
        at: row.at,
        group: row.key,
        currency: row.currency,
        figures: Figures {
            rate_seconds: row.rate_seconds,
            saved_rate_seconds: row.saved,
            billed: row.billed,
            node_seconds: row.node_seconds,
            unpriced_seconds: row.unpriced,
            unpriced_extra_seconds: row.unpriced_extra,
        },
    });
    Ok(sums.collect())
}

/// The hourly rate now of the clusters that can be seen, and how many lines have none.
pub async fn run_rate(conn: &mut Conn, query: &CostQuery) -> Result<(Amounts, i64)> {
    let rows = query_chosen!(
        &query.filter,
        query.is_coarse(),
        r#"SELECT l.currency, sum(rate) AS "rate: Money", count(*) AS "lines!"
           FROM clusters c CROSS JOIN LATERAL (
               SELECT * FROM cost_lines WHERE cluster_id = c.id AND coalesce(ends_at, 'infinity') > now() AND is_live AND starts_at <= now() OFFSET 0
           ) l
           WHERE c.archived_at IS NULL AND c.problem IS NULL AND (CASE WHEN $2 THEN coarse_id ELSE slice_id END IN (SELECT id FROM chosen)) IS TRUE
           GROUP BY 1"#,
    );
    let (mut rates, mut unpriced) = (Amounts::default(), 0);
    for row in rows.fetch_all(conn).await? {
        match row.rate.zip(row.currency) {
            Some((rate, currency)) => rates.add(rate, &currency),
            None => unpriced += row.lines,
        }
    }
    Ok((rates, unpriced))
}
