-- Queues the nodes of a cluster that the changes of prices past its mark bear on, and moves the
-- mark on.
--
-- $1  the cluster
-- $2  the number of the last change to take

-- The changes to take, each price once with its earliest start. It is materialised, since it is
-- read three times.
WITH changes AS MATERIALIZED (
    SELECT key, region, min(since) AS since
    FROM price_changes
    WHERE number > coalesce((SELECT number FROM price_marks WHERE cluster_id = $1), 0)
      AND number <= $2
      AND (cluster_id IS NULL OR cluster_id = $1)
    GROUP BY key, region
),

-- A change of one price bears on the nodes that have a line with its key, in its region, at or
-- after its start.
nodes_by_key AS (
    SELECT nodes.id, nodes.ended_at, changes.since
    FROM cost_lines line
    CROSS JOIN unnest(line.price_keys) AS keys (key)
    JOIN changes USING (key)
    JOIN nodes ON nodes.id = line.node_id
    WHERE line.cluster_id = $1
      -- The next condition implies this one, which lets the planner use the index `cost_lines_end`.
      -- That index spells an open end as 'infinity'.
      AND coalesce(line.ends_at, 'infinity')
          >= (SELECT min(since) FROM changes WHERE key IS NOT NULL)
      AND coalesce(line.ends_at, 'infinity') >= changes.since
      -- The price lists of AWS's Local Zones are named after their region.
      AND (changes.region IS NULL OR starts_with(changes.region, lower(nodes.region)))
),

-- A change without a key bears on every node that was there at or after its start.
nodes_by_time AS (
    SELECT nodes.id, nodes.ended_at, changes.since
    FROM changes
    JOIN nodes
      ON nodes.cluster_id = $1 AND (nodes.ended_at IS NULL OR nodes.ended_at >= changes.since)
    WHERE changes.key IS NULL AND nodes.billing IS NOT NULL
),

-- Each of those nodes once, from its earliest change on.
queued_nodes AS (
    INSERT INTO reprice_queue (cluster_id, node_id, is_live, since)
    SELECT $1, id, ended_at IS NULL, min(since)
    FROM (TABLE nodes_by_key UNION ALL TABLE nodes_by_time) affected
    GROUP BY id, ended_at
)

INSERT INTO price_marks (cluster_id, number) VALUES ($1, $2)
ON CONFLICT (cluster_id) DO UPDATE SET number = greatest(price_marks.number, excluded.number)
