-- How many of the failures that a filter matches are of each kind and offering, latest first.
-- A filter that is not set is null.
--
-- $1, $2  the ids of the clusters and of the pools, as JSON lists
-- $3      the pools as the filter names them, as a JSON list
-- $4      the node whose launch failed
-- $5, $6  a range of time
-- $7      a pattern for the kind, the place and the message

-- The failures that the filter matches. `failures.sql` has the same table.
WITH matching_failures AS NOT MATERIALIZED (
    SELECT f.*
    FROM failures f
    LEFT JOIN nodes n ON n.id = f.node_id
    WHERE is_among(f.cluster_id, ids_of($1))
      -- An autoscaler's group that never grew has no pool, and is known only by its name.
      AND (
          n.pool_id = ANY(ids_of($2))
          OR is_among(coalesce(f.pool, n.pool_id::text), texts_of($3))
      )
      AND ($4::uuid IS NULL OR f.node_id = $4)
      AND ($5::timestamptz IS NULL OR f.at >= $5)
      AND ($6::timestamptz IS NULL OR f.at < $6)
      -- A star stands for a missing value, as in the search that leads from a count to its list.
      AND ($7::text IS NULL OR lower(concat_ws(
          ' ',
          f.kind,
          coalesce(f.instance_type, '*'),
          coalesce(f.zone, '*'),
          coalesce(f.capacity_type, '*'),
          f.pool,
          f.message
      )) LIKE $7)
)

SELECT kind, instance_type, zone, capacity_type,
       count(*) AS "failures!",
       max(at) AS "last_at!"
FROM matching_failures
GROUP BY kind, instance_type, zone, capacity_type
ORDER BY max(at) DESC
