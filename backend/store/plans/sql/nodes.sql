-- A cluster's live nodes in the order of their names, each with the latest state of its Node and of
-- its claim. A cloud's instance that has neither is left out.
--
-- $1  the cluster
--
-- Each `OFFSET 0` fixes the order of the steps, which Postgres gets wrong before its first
-- statistics.
SELECT n.name,
       n.billing AS "billing: Billing",
       node.body -> 'latest' AS "node: Json<Snapshot>",
       -- These are most of a claim, and a Node that has once been ready has them too.
       CASE WHEN n.ready_at IS NOT NULL AND node.body IS NOT NULL
           THEN (claim.body -> 'latest') - 'labels' - 'annotations'
           ELSE claim.body -> 'latest'
       END AS "claim: Json<Snapshot>"
-- The nodes are sorted first, so that the large bodies need not be.
FROM (
    SELECT id, name, billing, ready_at FROM nodes
    WHERE cluster_id = $1 AND ended_at IS NULL
    ORDER BY name COLLATE "C", id
    OFFSET 0
) n
LEFT JOIN LATERAL (
    SELECT body FROM (SELECT * FROM objects WHERE node_id = n.id OFFSET 0) own
    WHERE resource = 'nodes' AND gone_at IS NULL
    ORDER BY created_at DESC
    LIMIT 1
) node ON true
LEFT JOIN LATERAL (
    SELECT body FROM (SELECT * FROM objects WHERE node_id = n.id OFFSET 0) own
    WHERE resource IN ('nodeclaims', 'machines') AND gone_at IS NULL
    ORDER BY created_at DESC
    LIMIT 1
) claim ON true
WHERE node.body IS NOT NULL OR claim.body IS NOT NULL
ORDER BY n.name COLLATE "C", n.id
