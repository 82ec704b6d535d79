-- Marks as stale the days on which some nodes ended, since a node's churn is summed under that day.
--
-- $1  the ids of the nodes

-- The replacements that the nodes have a part in.
WITH successors AS (
    SELECT new_id FROM replacements WHERE old_id = ANY($1) OR new_id = ANY($1)
),

-- Whether a replacement was like for like depends on all the nodes in it.
affected AS (
    SELECT unnest($1::uuid[]) AS id
    UNION
    TABLE successors
    UNION
    SELECT old_id FROM replacements WHERE new_id = ANY(ARRAY(TABLE successors))
)

-- A day's last second is enough, and has only its last hour written again.
INSERT INTO stale_spans (cluster_id, starts_at, ends_at)
SELECT DISTINCT cluster_id, day_end - interval '1 second', day_end
FROM nodes
CROSS JOIN LATERAL (SELECT date_trunc('day', ended_at) + interval '1 day' AS day_end) day
WHERE id = ANY(ARRAY(TABLE affected))
  -- A day is summed only once it is over. The margin is for a transaction that outlasts midnight.
  AND day_end < now() + interval '15 minutes'
