-- The nodes whose pods or cost lines have changed since an instant. On all others, the rates of the
-- second before it still hold.
--
-- $1  the clusters
-- $2  the instant
-- $3  the end of the time in question

-- The names of the Nodes on which a run has begun or ended, or that another Node has taken.
WITH changed_names AS (
    SELECT cluster_id, node_name AS name FROM pods WHERE ended_at >= $2
    UNION
    SELECT cluster_id, node_name FROM pods WHERE coalesce(run_since, scheduled_at) >= $2
    UNION
    -- Packed runs matter only to rollups that are behind by more than the retention of pods.
    SELECT cluster_id, node_name
    FROM packed_runs
    WHERE EXISTS (SELECT FROM ledgers WHERE cluster_id = ANY($1) AND pods_packed_until > $2)
      AND ends_at >= $2
    UNION
    SELECT cluster_id, name FROM objects WHERE cluster_id = ANY($1) AND created_at >= $2
)

SELECT named.node_id AS "node!: NodeId"
FROM changed_names
CROSS JOIN LATERAL (
    SELECT node_id FROM objects
    WHERE cluster_id = changed_names.cluster_id AND name = changed_names.name
    -- `OFFSET 0` makes the planner look each name up.
    OFFSET 0
) named
WHERE cluster_id = ANY($1)

UNION

-- An open end is matched as the index `cost_lines_end` spells it.
SELECT node_id
FROM cost_lines
WHERE cluster_id = ANY($1) AND coalesce(ends_at, 'infinity') >= $2 AND starts_at < $3
  AND (NOT is_live OR starts_at >= $2 OR ends_at < $3)
  AND node_id IS NOT NULL
