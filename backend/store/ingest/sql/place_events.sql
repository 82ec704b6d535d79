-- Finds the object of each event that gives only a name, and returns the objects whose evidence
-- has changed. A null among the answers stands for an event that had or has no object.
--
-- $1  the cluster
-- $2  the ids of the events that were just stored
-- $3  the names of the Nodes and claims that came or went
-- $4  how many seconds before a scale-up its Node may have been created, since clocks differ
-- $5  how many seconds after it
--
-- Each `OFFSET 0` fixes the order of the joins. Before its first statistics, the planner would
-- compare every event with every object.

-- The events whose object may have changed.
WITH candidates AS (
    SELECT id, object_id, target_name, targets_claim, at
    FROM events
    WHERE id = ANY($2) AND target_name IS NOT NULL

    UNION

    SELECT named.*
    FROM unnest($3::text[]) AS name
    CROSS JOIN LATERAL (
        SELECT id, object_id, target_name, targets_claim, at
        FROM events
        WHERE cluster_id = $1 AND target_name = name
        OFFSET 0
    ) named
),

-- Each candidate with its old and its new object. It is materialised to look each name up once.
placements AS MATERIALIZED (
    SELECT id,
           object_id AS before,
           (SELECT * FROM object_named($1, target_name, targets_claim, at)) AS after
    FROM candidates
),

-- The events that get another object.
moved_events AS (
    UPDATE events SET object_id = after
    FROM placements
    WHERE events.id = placements.id AND after IS DISTINCT FROM before
    RETURNING before, after
)

-- The objects that lost or gained an event.
SELECT unnest(ARRAY[before, after]) AS "id: ObjectId" FROM moved_events

UNION

-- The Nodes that a new scale-up may have brought. A scale-up names a group, and never a Node.
SELECT created.id
FROM events e
CROSS JOIN LATERAL (
    SELECT id, resource
    FROM objects
    WHERE cluster_id = $1
      AND created_at BETWEEN e.at - make_interval(secs => $4)
                         AND e.last_at + make_interval(secs => $5)
    OFFSET 0
) created
WHERE e.id = ANY($2) AND e.scale_up AND created.resource = 'nodes'
