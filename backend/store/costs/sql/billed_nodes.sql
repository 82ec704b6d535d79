-- What the cost lines of the nodes $1 follow from. An id that is no node's comes with nulls.
SELECT wanted.id AS "id!: NodeId",
       nodes.xmin::text AS "version?",
       nodes.pool_id AS "pool_id?: PoolId",
       pools.name AS "pool?",
       nodes.billing AS "billing?: Billing",

       -- Its class, or else its pool's template.
       (SELECT name FROM node_templates WHERE node_id = nodes.id
        ORDER BY kind IN ('NodePool', 'Provisioner') LIMIT 1) AS "template?",

       -- The labels that an admin has chosen. A Node's value counts over its claim's.
       (SELECT jsonb_object_agg('label:' || key, body -> 'latest' -> 'labels' -> key
                                ORDER BY resource = 'nodes', created_at)
        FROM cost_labels, objects
        WHERE node_id = nodes.id AND body -> 'latest' -> 'labels' ? key) AS "labels?"
FROM unnest($1::uuid[]) AS wanted (id)
LEFT JOIN nodes USING (id)
LEFT JOIN pools ON pools.id = nodes.pool_id
