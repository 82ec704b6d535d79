-- The types that have run as spot in the AWS region $2 later than their prices were fetched from the feed named $1.
-- $3 is the start of the history that AWS still has.
WITH marks AS (
    SELECT m.instance_type, m.fetched_until
    FROM spot_history_marks m JOIN price_sources s ON s.id = m.source_id
    WHERE s.name = $1 AND m.region = $2
), unpriced AS (
    -- The part of each node's life for which prices are missing.
    SELECT n.instance_type, greatest(n.started_at, marks.fetched_until, $3) AS since, n.ended_at
    FROM nodes n LEFT JOIN marks USING (instance_type)
    WHERE n.cloud = 'aws' AND n.region = $2 AND n.capacity_type = 'spot' AND n.instance_type IS NOT NULL
      AND (n.ended_at IS NULL OR n.ended_at > $3)
)
SELECT instance_type AS "instance_type!", least(min(since), now()) AS "since!"
FROM unpriced
WHERE ended_at IS NULL OR ended_at >= since
GROUP BY instance_type
ORDER BY instance_type
