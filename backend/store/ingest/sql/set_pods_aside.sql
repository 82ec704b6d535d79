-- Gives the stored lives of some pods new ids, so that each pod's own id is free for its next life.
--
-- $1  the ids of the pods
-- $2  when a life that is still open ends

-- Each old id with its new one. It is materialised, so that all the updates get the same new id.
WITH new_ids AS MATERIALIZED (
    SELECT old_id, gen_random_uuid() AS new_id FROM unnest($1::uuid[]) AS old_id
),

-- The nodes whose start cause cites a life go on citing it.
moved_citations AS (
    UPDATE pod_citations SET pod_id = new_id FROM new_ids WHERE pod_id = old_id
),

-- A life keeps the runs that a resize has ended.
moved_runs AS (
    UPDATE earlier_runs SET run.pod_id = new_id FROM new_ids WHERE (run).pod_id = old_id
),

-- The events about a life stay with it.
moved_events AS (
    UPDATE events SET subject_id = new_id FROM new_ids WHERE subject_id = old_id
)

UPDATE pods
SET id = new_id, ended_at = coalesce(ended_at, greatest($2, created_at, scheduled_at, run_since))
FROM new_ids
WHERE id = old_id
