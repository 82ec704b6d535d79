-- Marks some of a cluster's outdated nodes as current, and returns them to be derived again.
-- Marking them first lets the work end even if a node has no objects left to be derived from.
--
-- $1  the cluster
-- $2  the current version of the rules
-- $3  how many nodes to take
UPDATE nodes SET derived_version = $2
-- `ANY(ARRAY(...))` makes the planner look the ids up, where `IN` might join with the whole table.
WHERE id = ANY(ARRAY(
    SELECT id
    FROM nodes
    -- A missing version is matched as the index `nodes_derived` spells it.
    WHERE cluster_id = $1 AND coalesce(derived_version, 0) < $2
    ORDER BY coalesce(derived_version, 0), started_at
    LIMIT $3
))
RETURNING id AS "id: ObjectId"
