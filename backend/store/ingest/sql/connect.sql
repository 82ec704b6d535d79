-- Notes that contact with a cluster was made, and adds the watches that it does not have yet.
--
-- $1  the cluster
-- $2  the API server's version, if it told one
-- $3  the resources that are about to be listed
-- $4  when contact was made

-- The cluster, with its latest version and its first contact.
WITH contacted_cluster AS (
    UPDATE clusters
    SET version = coalesce($2, version), first_contact_at = coalesce(first_contact_at, $4)
    WHERE id = $1
),

-- The version, if it differs from the one that the cluster had before this statement.
new_version AS (
    INSERT INTO cluster_versions (cluster_id, since, version)
    SELECT id, $4, $2 FROM clusters WHERE id = $1 AND $2 IS NOT NULL AND version IS DISTINCT FROM $2
    ON CONFLICT (cluster_id, since) DO UPDATE SET version = excluded.version
    RETURNING cluster_id
),

-- The cluster's fees depend on its version.
stale_ledger AS (
    UPDATE ledgers SET fees_stale = true WHERE cluster_id IN (SELECT cluster_id FROM new_version)
)

INSERT INTO watches (cluster_id, resource, state)
SELECT $1, unnest($3::text[]), 'syncing'
ON CONFLICT DO NOTHING
