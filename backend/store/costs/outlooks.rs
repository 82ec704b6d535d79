//! Reading what the live nodes and the fees cost from now on.

use std::collections::BTreeMap;

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::costs::outlook::Outlook;
use crate::domain::costs::query::CostQuery;
use crate::domain::costs::summary::{last_week, rest_of_month};
use crate::store::costs::queries::{parameter, query_chosen};

/// For each cluster that has something which the query's filter matches, as it was last seen.
pub async fn outlooks(
    conn: &mut PgConnection,
    query: &CostQuery,
    now: Time,
) -> Result<BTreeMap<ClusterId, Outlook>> {
    let ahead = rest_of_month(now);
    let week = last_week(now);
    let rows = query_chosen!(
        query,
        r#", lines AS (
               -- A live node already has lines for the prices and discounts that start later.
               SELECT l.*, starts_at <= $3 AS is_in_force, extract(epoch FROM least(ends_at, $4) - greatest(starts_at, $3)) AS seconds
               FROM clusters c CROSS JOIN LATERAL (
                   SELECT * FROM cost_lines
                   WHERE cluster_id = c.id AND coalesce(ends_at, 'infinity') > $3 AND is_live AND starts_at < $4 OFFSET 0
               ) l
               WHERE c.archived_at IS NULL AND c.id IN (SELECT cluster_id FROM chosen)
           ), live AS (
               -- The lines of one full slice are for alike machines, disks or fees.
               SELECT cluster_id, slice_ids[1] AS slice_id, currency, kind = 'compute' AS is_node,
                      slice_ids[$2] IN (SELECT id FROM chosen) AS is_chosen,
                      count(*) FILTER (WHERE is_in_force) AS now,
                      count(*) FILTER (WHERE coalesce(ends_at >= $4, true)) AS at_month_end,
                      sum(rate) FILTER (WHERE is_in_force) AS rate,
                      sum(rate) FILTER (WHERE is_in_force AND is_guess(basis)) AS guessed_rate,
                      sum(rate * seconds) AS ahead,
                      sum(rate * seconds) FILTER (WHERE is_guess(basis)) AS guessed_ahead
               FROM lines GROUP BY 1, 2, 3, 4, 5
           )
           SELECT cluster_id AS "cluster!: ClusterId", currency, is_node AS "is_node!", is_chosen AS "is_chosen!",
                  sum(now)::bigint AS "now!", sum(at_month_end)::bigint AS "at_month_end!",
                  sum(rate) AS "rate: Money", coalesce(sum(guessed_rate), 0) AS "guessed_rate!: Money",
                  coalesce(sum(ahead), 0) AS "ahead!", coalesce(sum(guessed_ahead), 0) AS "guessed_ahead!",
                  -- What each slice's time in the last week cost, and would cost at its average rate from now on.
                  sum(week.paid) AS paid,
                  round(sum(week.seconds * ahead / nullif(now, 0)) / $7::bigint, 10) AS repriced
           FROM live CROSS JOIN LATERAL (
               SELECT sum(rate_seconds) AS paid, sum(node_seconds + extra_seconds) AS seconds FROM rollups
               WHERE slice_id = live.slice_id AND is_daily AND bucket >= $5 AND bucket < $6 AND live.now > 0
           ) week
           GROUP BY 1, 2, 3, 4"#,
        ahead.from,
        ahead.to,
        week.from,
        week.to,
        ahead.seconds(),
    );
    let mut outlooks: BTreeMap<ClusterId, Outlook> = BTreeMap::new();
    for row in rows.fetch_all(conn).await? {
        let outlook = outlooks.entry(row.cluster).or_default();
        let paid = Money::from_rate_seconds(row.paid.unwrap_or_default());
        let repriced = Money::from_rate_seconds(row.repriced.unwrap_or_default());
        if let Some(currency) = &row.currency {
            outlook.cluster_trend.add(paid, repriced, currency);
        }
        if !row.is_chosen {
            continue;
        }
        match &row.currency {
            Some(currency) => {
                if let Some(rate) = row.rate {
                    outlook.per_hour.add(rate, row.guessed_rate, currency);
                }
                let guessed = Money::from_rate_seconds(row.guessed_ahead);
                outlook
                    .rest_of_month
                    .add(Money::from_rate_seconds(row.ahead), guessed, currency);
                outlook.trend.add(paid, repriced, currency);
            }
            None if row.is_node => {
                outlook.unpriced_nodes += row.now;
                outlook.nodes_left_unpriced += row.at_month_end;
            }
            None => outlook.unpriced_extras += row.now,
        }
    }
    Ok(outlooks)
}
