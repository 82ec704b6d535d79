-- A page of the events that a filter matches, latest first. A filter that is not set is null.
--
-- $1, $2  the ids of the clusters and of the pools, as JSON lists
-- $3      an id of the event's node, which may since have been merged into another
-- $4, $5  a range of time that the event's repeats overlap
-- $6      a pattern for its message, reason and names
-- $7, $8  the last time and the id of the last event on the page before
-- $9      the most rows
SELECT e.id,
       c.name AS cluster,
       e.cluster_id,
       n.id AS "node_id?",
       n.name AS "node?",
       e.stated_at,
       e.body AS event
FROM events e
JOIN clusters c ON c.id = e.cluster_id
LEFT JOIN objects o ON o.id = e.object_id
LEFT JOIN nodes n ON n.id = o.node_id
WHERE is_among(e.cluster_id, ids_of($1))
  AND is_among(n.pool_id, ids_of($2))
  AND ($3::uuid IS NULL OR n.id = (SELECT node_id FROM objects WHERE id = $3))
  AND ($4::timestamptz IS NULL OR e.last_at >= $4)
  AND ($5::timestamptz IS NULL OR e.at < $5)
  AND ($6::text IS NULL OR e.search LIKE $6)
  AND ($7::timestamptz IS NULL OR (e.last_at, e.id) < ($7, $8))
ORDER BY e.last_at DESC, e.id DESC
LIMIT $9
