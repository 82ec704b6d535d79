-- What the live lines of some clusters cost now and in the rest of the month, and how their prices
-- compare with last week's. The clusters are those with a matching slice, and all their lines
-- count, marked by whether they match. Sums over time are in rate-seconds.
--
-- $1  the filter: the allowed values of each dimension
-- $2  the level of the slices
-- $3  now
-- $4  the end of the month
-- $5  the start of the last week
-- $6  the end of the last week
-- $7  how many seconds the month has left

-- The slices of the level, each with all of its attributes. Clusters and pools go by id.
WITH described_slices AS (
    SELECT s.*,
           attributes || jsonb_build_object(
               'cluster', c.id, 'pool', pool_id, 'pool_name', attributes -> 'pool'
           ) AS all_attributes
    FROM slices s JOIN clusters c ON c.id = s.cluster_id
    WHERE level = $2
),

-- The slices that the filter matches. `NOT EXISTS` would say the same as `bool_and`, but the
-- planner would then expect almost no slice to be left.
chosen_slices AS MATERIALIZED (
    SELECT id, cluster_id, currency, all_attributes
    FROM described_slices
    WHERE $1::jsonb = '{}' OR (
        SELECT bool_and(allowed @> jsonb_build_array(all_attributes -> dimension))
        FROM jsonb_each($1) AS filter (dimension, allowed)
    )
),

-- The live lines that reach into the rest of the month, each with its seconds in that time.
-- A live node already has lines for the prices and discounts that start later.
live_lines AS (
    SELECT l.*,
           starts_at <= $3 AS is_in_force,
           extract(epoch FROM least(ends_at, $4) - greatest(starts_at, $3)) AS seconds
    FROM clusters c
    CROSS JOIN LATERAL (
        -- `OFFSET 0` makes the planner read each cluster's lines from the index `cost_lines_end`,
        -- which spells an open end as 'infinity'.
        SELECT *
        FROM cost_lines
        WHERE cluster_id = c.id
          AND coalesce(ends_at, 'infinity') > $3 AND is_live AND starts_at < $4
        OFFSET 0
    ) l
    WHERE c.archived_at IS NULL AND c.id IN (SELECT cluster_id FROM chosen_slices)
),

-- Those lines summed by their finest slice, the first, whose machines, disks or fees are alike.
live_slices AS (
    SELECT cluster_id,
           slice_ids[1] AS slice_id,
           currency,
           kind = 'compute' AS is_node,
           slice_ids[$2] IN (SELECT id FROM chosen_slices) AS is_chosen,
           count(*) FILTER (WHERE is_in_force) AS count_now,
           count(*) FILTER (WHERE ends_at IS NULL OR ends_at >= $4) AS count_at_month_end,
           sum(rate) FILTER (WHERE is_in_force) AS rate,
           sum(rate) FILTER (WHERE is_in_force AND is_guess(basis)) AS guessed_rate,
           sum(rate * seconds) AS rest_of_month,
           sum(rate * seconds) FILTER (WHERE is_guess(basis)) AS guessed_rest_of_month
    FROM live_lines
    GROUP BY cluster_id, slice_id, currency, is_node, is_chosen
)

SELECT cluster_id AS "cluster!: ClusterId",
       currency,
       is_node AS "is_node!",
       is_chosen AS "is_chosen!",
       sum(count_now)::bigint AS "count_now!",
       sum(count_at_month_end)::bigint AS "count_at_month_end!",
       sum(rate) AS "rate: Money",
       coalesce(sum(guessed_rate), 0) AS "guessed_rate!: Money",
       coalesce(sum(rest_of_month), 0) AS "rest_of_month!",
       coalesce(sum(guessed_rest_of_month), 0) AS "guessed_rest_of_month!",
       coalesce(sum(week.paid), 0) AS "last_week_paid!",
       -- Each slice's seconds of the last week, at the average rate of one line from now on.
       coalesce(
           round(sum(week.seconds * rest_of_month / nullif(count_now, 0)) / $7::bigint, 10), 0
       ) AS "last_week_repriced!"
FROM live_slices
-- What each slice that is in use now cost in the last week, and for how many seconds.
CROSS JOIN LATERAL (
    SELECT sum(rate_seconds) AS paid, sum(node_seconds + extra_seconds) AS seconds
    FROM rollups
    WHERE slice_id = live_slices.slice_id
      AND is_daily AND bucket >= $5 AND bucket < $6
      AND live_slices.count_now > 0
) week
GROUP BY cluster_id, currency, is_node, is_chosen
