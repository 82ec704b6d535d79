-- Gives the pools of the cluster $2 the bounds $3 that the account $1 has listed.
WITH bounds AS (
    SELECT * FROM jsonb_populate_recordset(NULL::pools, $3)
), declared AS (
    -- A pool that is scaled to zero may never have had a node.
    INSERT INTO pools (id, cluster_id, provisioner, name, min_nodes, max_nodes, bounded_by)
    SELECT id, $2, provisioner, name, min_nodes, max_nodes, $1 FROM bounds WHERE name IS NOT NULL
    ON CONFLICT DO NOTHING
)
-- A pool that the account no longer has loses its bounds, unless $4 says that some could not be listed.
UPDATE pools p
SET (min_nodes, max_nodes, bounded_by) = (SELECT min_nodes, max_nodes, $1 FROM bounds WHERE id = p.id)
WHERE cluster_id = $2 AND (id IN (SELECT id FROM bounds) OR bounded_by = $1 AND NOT $4)
