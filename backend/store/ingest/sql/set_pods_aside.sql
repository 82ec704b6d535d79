-- Gives the stored runs of the pods $1 new ids, so that each pod's own id is free for its next run.
-- A run that has not ended does so at $2.
WITH renamed AS MATERIALIZED (
    SELECT old_id, gen_random_uuid() AS new_id FROM unnest($1::uuid[]) old_id
), cited AS (
    UPDATE pod_citations SET pod_id = new_id FROM renamed WHERE pod_id = old_id
), told_of AS (
    UPDATE events SET subject_id = new_id FROM renamed WHERE subject_id = old_id
)
UPDATE pods SET id = new_id, ended_at = coalesce(ended_at, greatest($2, created_at, scheduled_at))
FROM renamed WHERE id = old_id
