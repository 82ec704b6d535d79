-- What was billed for the slices $1 of level $3, and the estimate of the same nodes and hours.
-- $2 has each slice's group. The range is the whole hours from $4 to $5, whose whole days are from $6 to $7.
WITH chosen AS (
    SELECT * FROM unnest($1::uuid[], $2::text[]) chosen (slice_id, "group")
), covered AS (
    -- Two parts of an export can charge for the same hour, which is estimated once.
    SELECT node_id, unnest(range_agg(during * tstzrange($4, $5))) AS during
    FROM billed_spans WHERE during && tstzrange($4, $5)
    GROUP BY node_id
), estimated AS (
    -- A live line is not cut off where watching stopped, since the bill shows that the machine ran on.
    SELECT chosen."group", l.node_id, l.kind, l.currency, l.rate,
           greatest(l.starts_at, lower(during)) AS starts_at,
           least(l.ends_at, upper(during)) AS ends_at
    FROM covered
    JOIN cost_lines l ON l.node_id = covered.node_id AND l.kind IN ('compute', 'minimum')
    JOIN chosen ON chosen.slice_id = l.slice_ids[$3]
    WHERE greatest(l.starts_at, lower(during)) < least(l.ends_at, upper(during))
), extent AS (
    SELECT count(DISTINCT node_id) AS nodes, min(starts_at) AS starts_at, max(ends_at) AS ends_at FROM estimated
), sides AS (
    SELECT "group", currency, NULL::numeric AS billed, rate * seconds AS rate_seconds,
           CASE WHEN kind = 'compute' THEN seconds ELSE 0 END AS node_seconds
    FROM estimated, LATERAL (SELECT extract(epoch FROM ends_at - starts_at)::bigint AS seconds) length
    UNION ALL
    SELECT chosen."group", b.currency, b.amount, NULL, 0
    FROM chosen
    CROSS JOIN (VALUES (false, $4, $6::timestamptz), (true, $6, $7::timestamptz), (false, $7, $5))
        span (is_daily, since, until)
    JOIN billed b ON b.slice_id = chosen.slice_id AND b.is_daily = span.is_daily
                 AND b.bucket >= since AND b.bucket < until
    WHERE b.is_compared
)
SELECT "group" AS "group!", currency AS "currency!", sum(billed) AS billed, sum(rate_seconds) AS rate_seconds,
       sum(node_seconds)::bigint AS "node_seconds!", extent.nodes AS "nodes!", extent.starts_at, extent.ends_at
FROM sides, extent
GROUP BY "group", currency, extent.nodes, extent.starts_at, extent.ends_at
