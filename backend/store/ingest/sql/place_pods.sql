-- Finds the Node that each pod ran on, and returns the objects whose records that bears on.
-- $1 is the cluster, $2 the pods that were just stored, and $3 the names of the Nodes that came or went.
WITH candidates AS (
    SELECT id, object_id, node_name, scheduled_at FROM pods WHERE id = ANY($2) AND node_name IS NOT NULL
    UNION
    -- `OFFSET 0` fixes the order of the joins, which the planner gets wrong before its first statistics.
    SELECT named.* FROM unnest($3::text[]) node, LATERAL (
        SELECT id, object_id, node_name, scheduled_at FROM pods WHERE cluster_id = $1 AND node_name = node OFFSET 0
    ) named
), placed AS MATERIALIZED (
    SELECT id, object_id AS before, (SELECT * FROM object_named($1, node_name, false, scheduled_at)) AS after
    FROM candidates
), moved AS (
    UPDATE pods SET object_id = after FROM placed
    WHERE pods.id = placed.id AND after IS DISTINCT FROM before
    RETURNING object_id, is_workload, provisioned, owner_kind, workload,
        -- The pods that waited for the Node, and the daemons that it got as it joined.
        created_at <= (SELECT created_at + interval '2 minutes' FROM objects WHERE id = after) AS is_early
), arrivals AS (
    SELECT object_id,
           bool_or(is_workload) AS has_workload,
           bool_or(is_early) AS has_early,
           min(provisioned) FILTER (WHERE is_workload) AS provisioned,
           array_agg(workload) FILTER (WHERE is_early AND owner_kind = 'DaemonSet') AS daemons
    FROM moved GROUP BY object_id
), marked AS (
    -- These marks on a Node outlast the rows of its pods.
    UPDATE objects o
    SET used = o.used OR has_workload,
        provisioned = coalesce(o.provisioned, a.provisioned),
        daemons = CASE WHEN has_early THEN ARRAY(SELECT DISTINCT unnest(o.daemons || a.daemons)) ELSE o.daemons END
    FROM arrivals a
    WHERE o.id = a.object_id
      AND (has_early OR has_workload AND NOT o.used OR o.provisioned IS NULL AND a.provisioned IS NOT NULL)
    RETURNING o.id, o.node_id, o.provisioned, has_early
)
-- Nodes whose price or start cause follows from their pods.
SELECT id AS "id: ObjectId" FROM marked
WHERE provisioned IS NOT NULL
   OR has_early AND (SELECT start_kind FROM nodes WHERE id = marked.node_id) IN ('unknown', 'pending-pods')
UNION
-- Nodes whose drain waits on their pods.
SELECT p.object_id FROM pods p
WHERE p.id = ANY($2) AND (
    SELECT n.ended_at IS NULL AND n.removed_at IS NOT NULL
    FROM objects o JOIN nodes n ON n.id = o.node_id WHERE o.id = p.object_id
)
UNION
-- Claims that a pod which is still pending was nominated for.
SELECT nominated.object_id FROM pods p, LATERAL (
    SELECT object_id FROM events WHERE subject_id = p.id AND targets_claim OFFSET 0
) nominated
WHERE p.id = ANY($2) AND p.node_name IS NULL
