-- Deletes some objects of optional resources, and stores others that are new or have changed.
--
-- $1        the cluster
-- $2        the ids of the deleted objects
-- $3 to $6  the ids, resources, paths and bodies of the others
WITH deleted AS (
    DELETE FROM cluster_objects WHERE id = ANY($2)
)
INSERT INTO cluster_objects AS old (cluster_id, id, resource, path, body)
SELECT $1::uuid, object.*
FROM unnest($3::uuid[], $4::text[], $5::text[], $6::jsonb[]) AS object
ON CONFLICT (id) DO UPDATE SET body = excluded.body
WHERE old.body <> excluded.body
