-- What the matching slices cost and were billed, by group, currency and bucket of time.
-- It is one statement, so that its three sources fit together. A group's bucket may have a row from
-- each of them. Money is in rate-seconds: an hourly rate times the seconds for which it held.
--
-- A slice is one combination of the values that costs can be grouped by. Its level says how many
-- of those dimensions it has. A rollup is the sum of one slice for one hour or one day.
--
-- $1   the filter: the allowed values of each dimension
-- $2   the level of the slices
-- $3   the dimensions to group by
-- $4   the step ('hour', 'day' or 'month'), or null for one bucket that is the whole range
-- $5   the start of the range
-- $6   the end of the range
-- $7   the start of the whole hours in the range
-- $8   the end of those hours
-- $9   the start of the whole days in those hours
-- $10  the end of those days
-- $11  the most rows to give
--
-- So the range falls into five spans, any of which may be empty:
--
--   $5 cost lines $7 hourly rollups $9 daily rollups $10 hourly rollups $8 cost lines $6
--
-- A condition such as `$7 < $9` lets the planner drop the scan of an empty span.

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

-- Each chosen slice with its group: a JSON array of its values of the dimensions.
grouped_slices AS MATERIALIZED (
    SELECT id, currency,
           to_json(ARRAY(
               SELECT all_attributes ->> name
               FROM unnest($3::text[]) WITH ORDINALITY AS dimension (name, place)
               ORDER BY place
           ))::text AS group_key
    FROM chosen_slices
),

-- Each group with its slices.
groups AS (
    SELECT group_key, currency, array_agg(id) AS slice_ids
    FROM grouped_slices
    GROUP BY group_key, currency
),

-- The cost that is rolled up. It is summed group by group, which takes half the time of one large
-- aggregation.
from_rollups AS (
    SELECT group_key, currency, sums.*, NULL::numeric AS billed
    FROM groups
    CROSS JOIN LATERAL (
        SELECT coalesce(date_trunc($4::text, bucket), $5::timestamptz) AS bucket_start,
               sum(rate_seconds) AS rate_seconds,
               sum(saved_rate_seconds) AS saved_rate_seconds,
               sum(guessed_rate_seconds) AS guessed_rate_seconds,
               sum(node_seconds) AS node_seconds,
               sum(extra_seconds) AS extra_seconds,
               sum(sized_seconds) AS sized_seconds,
               sum(cpu_milli_seconds) AS cpu_milli_seconds,
               sum(memory_byte_seconds) AS memory_byte_seconds,
               sum(gpu_seconds) AS gpu_seconds,
               sum(cpu_rate_seconds) AS cpu_rate_seconds,
               sum(memory_rate_seconds) AS memory_rate_seconds,
               sum(gpu_rate_seconds) AS gpu_rate_seconds
        FROM (
            SELECT * FROM rollups
            WHERE $9::timestamptz < $10::timestamptz AND is_daily AND bucket >= $9 AND bucket < $10
            UNION ALL
            SELECT * FROM rollups
            WHERE $7::timestamptz < $9 AND NOT is_daily AND bucket >= $7 AND bucket < $9
            UNION ALL
            SELECT * FROM rollups
            WHERE $10 < $8::timestamptz AND NOT is_daily AND bucket >= $10 AND bucket < $8
        ) in_range
        -- A rollup whose lines have all moved to other slices stays behind with no seconds.
        WHERE slice_id = ANY(groups.slice_ids) AND (node_seconds <> 0 OR extra_seconds <> 0)
        GROUP BY bucket_start
    ) sums
),

-- What imported bills charged, by day for the whole days and by hour around them.
from_bills AS (
    SELECT group_key,
           charge.currency,
           coalesce(date_trunc($4, bucket), $5) AS bucket_start,
           NULL::numeric AS rate_seconds,
           NULL::numeric AS saved_rate_seconds,
           0 AS guessed_rate_seconds,
           0 AS node_seconds,
           0 AS extra_seconds,
           0 AS sized_seconds,
           0 AS cpu_milli_seconds,
           0 AS memory_byte_seconds,
           0 AS gpu_seconds,
           0 AS cpu_rate_seconds,
           0 AS memory_rate_seconds,
           0 AS gpu_rate_seconds,
           sum(amount) AS billed
    FROM groups
    CROSS JOIN (
        VALUES (true, $9, $10), (false, $5, $9), (false, $10, $6::timestamptz)
    ) AS span (is_daily, since, until)
    CROSS JOIN LATERAL (
        SELECT *
        FROM billed
        WHERE slice_id = ANY(groups.slice_ids)
          AND is_daily = span.is_daily AND bucket >= span.since AND bucket < span.until
        -- `OFFSET 0` makes the planner look up each group's charges, and not read them all.
        OFFSET 0
    ) charge
    WHERE span.since < span.until
    GROUP BY group_key, charge.currency, bucket_start
),

-- The lines that the rollups do not answer for, each with the span in which it counts.
unrolled_lines AS (
    -- Before the first whole hour.
    SELECT l.*, $5 AS since, $7 AS until
    FROM accrued_lines l
    WHERE $5 < $7 AND tstzrange(starts_at, ends_at) && tstzrange($5, $7)

    UNION ALL

    -- After the last whole hour.
    SELECT l.*, $8, $6
    FROM accrued_lines l
    WHERE $8 < $6 AND tstzrange(starts_at, ends_at) && tstzrange($8, $6)

    UNION ALL

    -- In the whole hours that each cluster has not rolled up yet.
    SELECT l.*, greatest(rolled_until, $7), $8
    FROM ledgers
    CROSS JOIN LATERAL (
        -- `OFFSET 0` makes the planner read each cluster's lines from the index `cost_lines_end`,
        -- which spells an open end as 'infinity'.
        SELECT *
        FROM accrued_lines
        WHERE cluster_id = ledgers.cluster_id
          AND coalesce(ends_at, 'infinity') > greatest(rolled_until, $7)
        OFFSET 0
    ) l
    WHERE greatest(rolled_until, $7) < $8
      AND ledgers.cluster_id IN (SELECT cluster_id FROM chosen_slices)
),

-- Those lines cut to their spans. The lines of one slice and time are summed before they are cut
-- into buckets.
pieces AS (
    SELECT slice_ids[$2] AS id,
           greatest(starts_at, since) AS starts_at,
           least(accrued_to, until) AS ends_at,
           coalesce(sum(rate), 0) AS rate,
           coalesce(sum(saving), 0) AS saving,
           coalesce(sum(rate) FILTER (WHERE is_guess(basis)), 0) AS guessed_rate,
           count(*) FILTER (WHERE kind = 'compute') AS nodes,
           count(*) FILTER (WHERE kind <> 'compute') AS extras,
           count(cpu_millis) FILTER (WHERE kind = 'compute') AS sized_nodes,
           sum(cpu_millis) FILTER (WHERE kind = 'compute') AS cpu_millis,
           sum(memory_bytes) FILTER (WHERE kind = 'compute') AS memory_bytes,
           sum(gpus) FILTER (WHERE kind = 'compute') AS gpus,
           sum(cpu_rate) AS cpu_rate,
           sum(memory_rate) AS memory_rate,
           sum(gpu_rate) AS gpu_rate
    FROM unrolled_lines
    WHERE greatest(starts_at, since) < least(accrued_to, until)
    GROUP BY slice_ids[$2], greatest(starts_at, since), least(accrued_to, until)
),

-- The cost that is not rolled up.
from_cost_lines AS (
    SELECT group_key,
           currency,
           coalesce(bucket, $5) AS bucket_start,
           sum(rate * seconds) AS rate_seconds,
           sum(saving * seconds) AS saved_rate_seconds,
           sum(guessed_rate * seconds) AS guessed_rate_seconds,
           sum(nodes * seconds) AS node_seconds,
           sum(extras * seconds) AS extra_seconds,
           sum(sized_nodes * seconds) AS sized_seconds,
           sum(cpu_millis * seconds) AS cpu_milli_seconds,
           sum(memory_bytes * seconds) AS memory_byte_seconds,
           sum(gpus::numeric * seconds) AS gpu_seconds,
           sum(cpu_rate * seconds) AS cpu_rate_seconds,
           sum(memory_rate * seconds) AS memory_rate_seconds,
           sum(gpu_rate * seconds) AS gpu_rate_seconds,
           NULL::numeric AS billed
    FROM pieces
    JOIN grouped_slices USING (id)
    -- Without a step the series is empty, and the piece stays whole with a null bucket, which
    -- `least` and `greatest` pass over.
    LEFT JOIN LATERAL generate_series(
        date_trunc($4, starts_at), ends_at - interval '1 second', ('1 ' || $4)::interval
    ) AS bucket ON true
    CROSS JOIN LATERAL (
        SELECT extract(
            epoch FROM least(ends_at, bucket + ('1 ' || $4)::interval) - greatest(starts_at, bucket)
        )::bigint AS seconds
    ) within_bucket
    WHERE $4 IS NULL OR bucket IS NOT NULL
    GROUP BY group_key, currency, bucket_start
)

SELECT bucket_start AS "bucket_start!",
       group_key AS "group_key!",
       currency,
       rate_seconds,
       guessed_rate_seconds AS "guessed_rate_seconds!",
       nullif(saved_rate_seconds, 0) AS saved_rate_seconds,
       billed,
       node_seconds::bigint AS "node_seconds!",
       extra_seconds::bigint AS "extra_seconds!",
       (node_seconds - sized_seconds)::bigint AS "unsized_seconds!",
       -- The reader's numbers have 28 digits, and a Node may claim any size.
       least(coalesce(cpu_milli_seconds, 0), 1e27) AS "cpu_milli_seconds!",
       least(coalesce(memory_byte_seconds, 0), 1e27) AS "memory_byte_seconds!",
       coalesce(gpu_seconds, 0) AS "gpu_seconds!",
       coalesce(round(cpu_rate_seconds, 12), 0) AS "cpu_rate_seconds!",
       coalesce(round(memory_rate_seconds, 12), 0) AS "memory_rate_seconds!",
       coalesce(round(gpu_rate_seconds, 12), 0) AS "gpu_rate_seconds!"
FROM (TABLE from_rollups UNION ALL TABLE from_bills UNION ALL TABLE from_cost_lines) sums
LIMIT $11
