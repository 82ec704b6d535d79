-- The instance types that have run as spot in an AWS region later than their prices were fetched,
-- each with the time from which its prices are missing.
--
-- $1  the name of the feed
-- $2  the region
-- $3  the start of the history that AWS still has

-- How far the prices of each type have been fetched.
WITH marks AS (
    SELECT m.instance_type, m.fetched_until
    FROM spot_history_marks m
    JOIN price_sources s ON s.id = m.source_id
    WHERE s.name = $1 AND m.region = $2
),

-- For each spot node, the time from which it would lack prices. It may have ended before then.
spot_nodes AS (
    SELECT n.instance_type,
           greatest(n.started_at, marks.fetched_until, $3) AS unpriced_from,
           n.ended_at
    FROM nodes n
    LEFT JOIN marks USING (instance_type)
    WHERE n.cloud = 'aws'
      AND n.region = $2
      AND n.capacity_type = 'spot'
      AND n.instance_type IS NOT NULL
      AND (n.ended_at IS NULL OR n.ended_at > $3)
)

SELECT instance_type AS "instance_type!",
       least(min(unpriced_from), now()) AS "since!"
FROM spot_nodes
WHERE ended_at IS NULL OR ended_at >= unpriced_from
GROUP BY instance_type
ORDER BY instance_type
