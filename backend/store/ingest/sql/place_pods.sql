-- Finds the Node that each pod ran on, and returns the objects whose records that bears on.
-- A null among the answers stands for a nomination whose claim has not been seen.
--
-- $1  the cluster
-- $2  the ids of the pods that were just stored
-- $3  the names of the Nodes that came or went
--
-- Each `OFFSET 0` fixes the order of the joins, which the planner gets wrong before its first
-- statistics.

-- The pods whose Node may have changed.
WITH candidates AS (
    SELECT id, object_id, node_name, scheduled_at, ended_at
    FROM pods
    WHERE id = ANY($2) AND node_name IS NOT NULL

    UNION

    SELECT named.*
    FROM unnest($3::text[]) AS node
    CROSS JOIN LATERAL (
        SELECT id, object_id, node_name, scheduled_at, ended_at
        FROM pods
        WHERE cluster_id = $1 AND node_name = node
        OFFSET 0
    ) named
),

-- Each candidate with its old and its new Node. It is materialised to look each name up once.
placements AS MATERIALIZED (
    SELECT id,
           object_id AS before,
           (SELECT * FROM node_of_pod($1, node_name, scheduled_at, ended_at)) AS after
    FROM candidates
),

-- The pods that get another Node. The early ones are those that waited for the Node, and the
-- daemons that it got as it joined.
moved_pods AS (
    UPDATE pods SET object_id = after
    FROM placements
    WHERE pods.id = placements.id AND after IS DISTINCT FROM before
    RETURNING object_id, is_workload, provisioned, owner_kind, workload,
        created_at <= (SELECT created_at + interval '2 minutes' FROM objects WHERE id = after)
            AS is_early
),

-- For each Node, what its new pods tell of it.
arrivals AS (
    SELECT object_id,
           bool_or(is_workload) AS has_workload,
           bool_or(is_early) AS has_early,
           min(provisioned) FILTER (WHERE is_workload) AS provisioned,
           array_agg(workload) FILTER (WHERE is_early AND owner_kind = 'DaemonSet') AS daemons
    FROM moved_pods
    GROUP BY object_id
),

-- The Nodes that learn something new. They note it, since they outlast the rows of their pods.
marked_nodes AS (
    UPDATE objects o
    SET used = o.used OR has_workload,
        provisioned = coalesce(o.provisioned, a.provisioned),
        daemons = CASE
            WHEN has_early THEN ARRAY(SELECT DISTINCT unnest(o.daemons || a.daemons))
            ELSE o.daemons
        END
    FROM arrivals a
    WHERE o.id = a.object_id
      AND (has_early
           OR (has_workload AND NOT o.used)
           OR (o.provisioned IS NULL AND a.provisioned IS NOT NULL))
    RETURNING o.id, o.node_id, o.provisioned, has_early
)

-- The Nodes whose price or start cause follows from their pods.
SELECT id AS "id: ObjectId"
FROM marked_nodes
WHERE provisioned IS NOT NULL
   OR (has_early AND (SELECT start_kind FROM nodes WHERE id = marked_nodes.node_id)
                     IN ('unknown', 'pending-pods'))

UNION

-- The Nodes whose drain waits on their pods.
SELECT p.object_id
FROM pods p
WHERE p.id = ANY($2) AND (
    SELECT n.ended_at IS NULL AND n.removed_at IS NOT NULL
    FROM objects o JOIN nodes n ON n.id = o.node_id
    WHERE o.id = p.object_id
)

UNION

-- The claims that a pod which is still pending was nominated for.
SELECT nominated.object_id
FROM pods p
CROSS JOIN LATERAL (
    SELECT object_id FROM events WHERE subject_id = p.id AND targets_claim OFFSET 0
) nominated
WHERE p.id = ANY($2) AND p.node_name IS NULL
