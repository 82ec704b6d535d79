-- The objects that are, were or could be the same machine as one of some objects.
-- A null among the answers stands for an object that no claim owns.
--
-- $1  the cluster
-- $2  the ids of the objects to start from

-- The objects to start from.
WITH seeds AS (
    SELECT id, node_id, provider_id, claim_id FROM objects WHERE id = ANY($2)
)

-- Those that were last grouped into the same record.
SELECT o.id AS "id: ObjectId" FROM seeds JOIN objects o USING (node_id)
UNION
-- Those with the same provider id.
SELECT o.id FROM seeds JOIN objects o ON o.cluster_id = $1 AND o.provider_id = seeds.provider_id
UNION
-- Those that a seed owns.
SELECT o.id FROM seeds JOIN objects o ON o.claim_id = seeds.id
UNION
-- Those that own a seed.
SELECT claim_id FROM seeds
