-- Gives a cluster's pools the bounds on their size that an account has listed.
--
-- $1        the account
-- $2        the cluster
-- $3        whether some pools could not be listed
-- $4 to $8  one array for each column of `listed_pools`

-- The provisioner and the name are null for a pool that is stored already because of its nodes.
WITH listed_pools AS (
    SELECT *
    FROM unnest($4::uuid[], $5::text[], $6::text[], $7::bigint[], $8::bigint[])
        AS pool (id, provisioner, name, min_nodes, max_nodes)
),

-- A pool that is scaled to zero may never have had a node, and so may not be stored yet.
added_pools AS (
    INSERT INTO pools (id, cluster_id, provisioner, name, min_nodes, max_nodes, bounded_by)
    SELECT id, $2, provisioner, name, min_nodes, max_nodes, $1
    FROM listed_pools
    WHERE name IS NOT NULL
    ON CONFLICT DO NOTHING
)

UPDATE pools p
-- For a pool that is not listed the subquery has no row, which sets all three columns to null.
SET (min_nodes, max_nodes, bounded_by) = (
    SELECT min_nodes, max_nodes, $1 FROM listed_pools WHERE id = p.id
)
WHERE cluster_id = $2
  AND (
      id IN (SELECT id FROM listed_pools)
      -- A pool that a complete list lacks loses the bounds that this account gave it.
      OR (bounded_by = $1 AND NOT $3)
  )
