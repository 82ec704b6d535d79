-- What was billed for some slices, and the estimate for the same nodes and hours, by group and
-- currency. Each row also says how many nodes were compared, and from when to when.
--
-- A slice is one combination of the values that costs can be grouped by. Each cost line is in one
-- slice of each level, from the finest level (every dimension) to the coarsest (the cluster alone).
-- The estimate is in rate-seconds, an hourly rate times seconds, which the caller divides by 3,600.
--
-- $1  the ids of the slices
-- $2  the group of each slice
-- $3  the level of the slices
-- $4  the start of the whole hours to compare
-- $5  the end of those hours
-- $6  the start of the whole days in those hours
-- $7  the end of those days

-- Each slice with its group.
WITH grouped_slices AS (
    SELECT * FROM unnest($1::uuid[], $2::text[]) AS slice (slice_id, group_key)
),

-- The times for which each node has been billed. They are merged, because two parts of an export
-- can charge for the same hour, which is estimated once.
billed_times AS (
    SELECT node_id, unnest(range_agg(during * tstzrange($4, $5))) AS during
    FROM billed_spans
    WHERE during && tstzrange($4, $5)
    GROUP BY node_id
),

-- The machines' cost lines, cut to those times. The line of a machine that still runs has no end.
-- It is not cut off where watching stopped, since the bill shows that the machine ran on.
estimated_lines AS (
    SELECT grouped_slices.group_key, l.node_id, l.kind, l.currency, l.rate,
           greatest(l.starts_at, lower(during)) AS starts_at,
           least(l.ends_at, upper(during)) AS ends_at
    FROM billed_times
    JOIN cost_lines l ON l.node_id = billed_times.node_id AND l.kind IN ('compute', 'minimum')
    JOIN grouped_slices ON grouped_slices.slice_id = l.slice_ids[$3]
    WHERE greatest(l.starts_at, lower(during)) < least(l.ends_at, upper(during))
),

-- One row with how much the comparison covers.
extent AS (
    SELECT count(DISTINCT node_id) AS nodes, min(starts_at) AS starts_at, max(ends_at) AS ends_at
    FROM estimated_lines
),

-- The estimates, and then the charges: by day for the whole days, and by hour around them.
both_sides AS (
    SELECT group_key, currency,
           NULL::numeric AS billed,
           rate * seconds AS rate_seconds,
           CASE WHEN kind = 'compute' THEN seconds ELSE 0 END AS node_seconds
    FROM estimated_lines
    CROSS JOIN LATERAL (SELECT extract(epoch FROM ends_at - starts_at)::bigint AS seconds) length

    UNION ALL

    SELECT grouped_slices.group_key, b.currency, b.amount, NULL, 0
    FROM grouped_slices
    CROSS JOIN (
        VALUES (false, $4, $6::timestamptz), (true, $6, $7::timestamptz), (false, $7, $5)
    ) AS span (is_daily, since, until)
    JOIN billed b
      ON b.slice_id = grouped_slices.slice_id
     AND b.is_daily = span.is_daily AND b.bucket >= since AND b.bucket < until
    -- A charge is not compared if it is unfinished, or for a time in which its node did not run.
    WHERE b.is_compared
)

SELECT group_key AS "group_key!",
       currency AS "currency!",
       sum(billed) AS billed,
       sum(rate_seconds) AS rate_seconds,
       sum(node_seconds)::bigint AS "node_seconds!",
       extent.nodes AS "nodes!",
       extent.starts_at,
       extent.ends_at
FROM both_sides CROSS JOIN extent
GROUP BY group_key, currency, extent.nodes, extent.starts_at, extent.ends_at
