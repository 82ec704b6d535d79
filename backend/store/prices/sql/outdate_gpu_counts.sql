-- Marks the nodes whose count of GPUs differs from that of their instance type, so that they are
-- derived again.
--
-- $1  the keys of the types whose facts have changed
UPDATE nodes SET derived_version = NULL
WHERE id IN (
    SELECT n.id
    FROM instance_types t
    JOIN nodes n ON n.cloud = t.cloud AND lower(n.instance_type) = t.type_key
    WHERE t.type_key = ANY($1)
      AND t.gpus > 0
      AND n.gpu_slots > 0
      AND n.gpus IS DISTINCT FROM t.gpus
    -- A node that is locked is being derived at this moment.
    FOR NO KEY UPDATE OF n SKIP LOCKED
)
