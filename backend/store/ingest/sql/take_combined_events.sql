-- Deletes and returns some of a cluster's events that are stored in their combined form.
--
-- $1  the cluster
-- $2  a pattern that finds the prefix of a combined message through the index `events_search`
-- $3  that prefix
-- $4  how many events to take
DELETE FROM events
-- `ANY(ARRAY(...))` makes the planner look the ids up, where `IN` might join with the whole table.
WHERE id = ANY(ARRAY(
    SELECT id
    FROM events
    WHERE cluster_id = $1 AND search LIKE $2 AND starts_with(body ->> 'message', $3)
    LIMIT $4
))
RETURNING id, body
