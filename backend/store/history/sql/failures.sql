-- A page of the failures that a filter matches, latest first. A filter that is not set is null.
--
-- $1, $2  the ids of the clusters and of the pools, as JSON lists
-- $3      the pools as the filter names them, as a JSON list
-- $4      the node whose launch failed
-- $5, $6  a range of time
-- $7      a pattern for the kind, the place and the message
-- $8      whether only the back-offs that still last are wanted
-- $9, $10 the time and the id of the last failure on the page before
-- $11     the most rows

-- The failures that the filter matches. `failure_counts.sql` has the same table.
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

SELECT f.id, f.at, c.name AS cluster, f.cluster_id, f.kind,
       f.pool, f.instance_type, f.zone, f.capacity_type,
       f.message, f.node_id, f.ongoing
FROM matching_failures f
JOIN clusters c ON c.id = f.cluster_id
WHERE (NOT $8 OR (f.ongoing AND c.archived_at IS NULL))
  AND ($9::timestamptz IS NULL OR (f.at, f.id) < ($9, $10))
ORDER BY f.at DESC, f.id DESC
LIMIT $11
