-- The clusters that are not archived, as the region $2 of the account $1 sees them.
SELECT
    c.id,
    c.name,
    here.name AS "cloud_name?",
    (
        EXISTS (SELECT FROM nodes WHERE cluster_id = c.id AND ended_at IS NULL AND instance_id IS NOT NULL)
        OR here.cluster_id IS NULL AND EXISTS (SELECT FROM account_clusters WHERE cluster_id = c.id)
    ) AS "has_machines_somewhere!",
    ARRAY(
        SELECT DISTINCT regexp_replace(name, '[^-]*$', '')
        FROM nodes WHERE cluster_id = c.id AND ended_at IS NULL AND cloud = 'gcp'
    ) AS "node_stems!"
FROM clusters c
LEFT JOIN account_clusters here ON here.cluster_id = c.id AND here.account_id = $1 AND here.region = $2
WHERE c.archived_at IS NULL
