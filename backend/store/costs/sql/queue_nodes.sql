-- Queues the nodes of the cluster $1 for the changes of prices past its mark, up to the change $2.
WITH changes AS MATERIALIZED (
    SELECT key, region, min(since) AS since
    FROM price_changes
    WHERE number > coalesce((SELECT number FROM price_marks WHERE cluster_id = $1), 0)
      AND number <= $2
      AND (cluster_id IS NULL OR cluster_id = $1)
    GROUP BY key, region
),

-- A change of one price bears on the nodes that have a line with its key, in its region, at or after its start.
-- The price lists of AWS's Local Zones are named after their region.
by_key AS (
    SELECT nodes.id, nodes.ended_at, changes.since
    FROM cost_lines line
    CROSS JOIN unnest(line.price_keys) AS keys (key)
    JOIN changes USING (key)
    JOIN nodes ON nodes.id = line.node_id
    WHERE line.cluster_id = $1
      AND coalesce(line.ends_at, 'infinity') >= (SELECT min(since) FROM changes WHERE key IS NOT NULL)
      AND coalesce(line.ends_at, 'infinity') >= changes.since
      AND (changes.region IS NULL OR starts_with(changes.region, lower(nodes.region)))
),

-- A change without a key bears on every node that was there at or after its start.
by_time AS (
    SELECT nodes.id, nodes.ended_at, changes.since
    FROM changes
    JOIN nodes ON nodes.cluster_id = $1 AND (nodes.ended_at IS NULL OR nodes.ended_at >= changes.since)
    WHERE changes.key IS NULL AND nodes.billing IS NOT NULL
),

queued AS (
    INSERT INTO reprice_queue (cluster_id, node_id, is_live, since)
    SELECT $1, id, ended_at IS NULL, min(since)
    FROM (TABLE by_key UNION ALL TABLE by_time) affected
    GROUP BY id, ended_at
)

INSERT INTO price_marks (cluster_id, number) VALUES ($1, $2)
ON CONFLICT (cluster_id) DO UPDATE SET number = greatest(price_marks.number, excluded.number)
