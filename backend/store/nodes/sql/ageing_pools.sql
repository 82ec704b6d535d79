-- The pools of watched clusters, each with its live nodes that Karpenter may remove for their age.
-- A node that is already draining is left out.
--
-- $1  the ids of the clusters, as a JSON list, or JSON's null for all
-- $2  the ids of the pools, likewise
SELECT
    c.name AS cluster,
    p.id,
    p.name,
    (
        -- If the cluster has both under the pool's name, the NodePool outranks the Provisioner.
        SELECT t.live -> 'manifest'
        FROM templates t
        WHERE t.cluster_id = c.id
          AND t.name = p.name
          AND t.kind IN ('NodePool', 'Provisioner')
          AND t.live IS NOT NULL
        ORDER BY t.kind
        LIMIT 1
    ) AS manifest,
    json_agg(json_build_object(
        'id', n.id,
        'name', coalesce(n.claim_name, n.name),
        'created_at', o.created_at,
        'expire_after', o.body #> '{latest,claim,expire_after}'
    )) AS "nodes!: Json<Vec<AgeingNode>>"
FROM nodes n
-- A node has the id of its first object, which is its claim if it has one.
JOIN objects o ON o.id = n.id
JOIN pools p ON p.id = n.pool_id
JOIN clusters c ON c.id = n.cluster_id
WHERE n.ended_at IS NULL
  AND n.draining_at IS NULL
  AND c.archived_at IS NULL
  AND (n.claim_name IS NOT NULL OR n.provisioner = 'karpenter')
  AND is_among(c.id, ids_of($1))
  AND is_among(p.id, ids_of($2))
GROUP BY c.id, p.id
