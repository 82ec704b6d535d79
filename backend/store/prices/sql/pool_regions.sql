-- The region in which the Karpenter pools of each cluster launch. It is that of a live node, or
-- else that of a subnet which one of the cluster's node classes has found.
--
-- $1  one cluster, with pools or without; or null for all clusters that have a pool
SELECT c.id AS "cluster: ClusterId", place.cloud AS "cloud!: Cloud", place.region AS "region!"
FROM clusters c
CROSS JOIN LATERAL (
    (
        SELECT n.cloud, lower(n.region) AS region
        FROM nodes n
        WHERE n.cluster_id = c.id
          AND n.ended_at IS NULL
          AND n.cloud IN ('aws', 'azure')
          AND n.region IS NOT NULL
        LIMIT 1
    )
    UNION ALL
    SELECT 'aws', region
    FROM templates t,
         -- A zone's name, such as us-east-1a or us-west-2-lax-1a, starts with its region's.
         substring(t.live #>> '{resolved,subnets,0,zone}' FROM '^[a-z-]+-[0-9]+') AS region
    WHERE t.cluster_id = c.id AND region IS NOT NULL
    LIMIT 1
) place
WHERE c.id = $1
   OR (
       $1 IS NULL
       AND c.archived_at IS NULL
       AND EXISTS (
           SELECT FROM templates t
           WHERE t.cluster_id = c.id AND t.kind IN ('NodePool', 'Provisioner') AND t.live IS NOT NULL
       )
   )
ORDER BY c.name
