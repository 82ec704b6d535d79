-- How many days of history wait to be summed by pod, counted for each cluster by itself. Today and
-- yesterday are left out, since they are always about to be summed again.
--
-- $1  the format of the rollups that this release reads

-- Each cluster with the first and the last instant of its nodes' costs.
WITH histories AS (
    SELECT w.cluster_id, allocated_until,
           (SELECT min(started_at) FROM nodes WHERE cluster_id = w.cluster_id) AS starts_at,
           least(watched_until, date_trunc('day', now()) - interval '1 day') AS ends_at
    FROM watches w
    LEFT JOIN allocations a ON a.cluster_id = w.cluster_id AND format = $1
    WHERE resource = 'nodes' AND watched_until IS NOT NULL
),

-- The stale parts of each history, without overlaps. All that has not been allocated is among them.
stale_parts AS (
    SELECT unnest(range_agg(tstzrange(cut.starts_at, cut.ends_at))) AS during
    FROM histories h
    CROSS JOIN LATERAL (
        SELECT starts_at, ends_at FROM stale_spans WHERE cluster_id = h.cluster_id
        UNION ALL
        SELECT allocated_until, NULL
    ) span
    CROSS JOIN LATERAL (
        SELECT date_trunc('day', greatest(span.starts_at, h.starts_at)) AS starts_at,
               least(span.ends_at, h.ends_at) AS ends_at
    ) cut
    WHERE greatest(span.starts_at, h.starts_at) < cut.ends_at AND h.starts_at IS NOT NULL
    GROUP BY h.cluster_id
)

SELECT coalesce(sum(ceil(extract(epoch FROM upper(during) - lower(during)) / 86400)), 0)::bigint
    AS "days!"
FROM stale_parts
