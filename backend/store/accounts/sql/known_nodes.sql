-- The nodes of watched clusters to which some instances may belong, oldest first.
--
-- $1  the ids of the instances, in lower case
SELECT n.id AS "object: ObjectId",
       n.cluster_id AS cluster,
       n.pool_id AS pool,
       (SELECT name FROM pools WHERE id = n.pool_id) AS pool_name,
       n.name,
       (SELECT min(provider_id) FROM objects WHERE node_id = n.id) AS provider_id,
       n.instance_id,
       EXISTS (
           SELECT FROM objects
           WHERE node_id = n.id AND resource <> 'instances' AND gone_at IS NULL
       ) AS "is_present!",
       -- Most nodes are ready, and testing the column first saves reading their objects.
       CASE WHEN NOT n.ready THEN (
           SELECT max((body #>> '{latest,conditions,Ready,since}')::timestamptz)
           FROM objects
           WHERE node_id = n.id
             AND resource = 'nodes'
             AND gone_at IS NULL
             AND body #> '{latest,conditions,Ready,holds}' <> 'true'
       ) END AS not_ready_since
FROM nodes n
JOIN clusters c ON c.id = n.cluster_id AND c.archived_at IS NULL
WHERE lower(n.instance_id) = ANY($1)
   -- A live node that names no instance may still be matched in another way.
   OR (n.instance_id IS NULL AND n.ended_at IS NULL)
ORDER BY n.started_at, n.id
