-- The clusters that are not archived, as one region of an account sees them.
--
-- $1  the account
-- $2  the region
SELECT c.id,
       c.name,
       here.name AS "cloud_name?",
       (
           -- The cluster has a live node that is some cloud's machine.
           EXISTS (
               SELECT FROM nodes
               WHERE cluster_id = c.id AND ended_at IS NULL AND instance_id IS NOT NULL
           )
           -- Or it was found only in other regions or accounts.
           OR (
               here.cluster_id IS NULL
               AND EXISTS (SELECT FROM account_clusters WHERE cluster_id = c.id)
           )
       ) AS "has_machines_somewhere!",
       -- The names of its live Google nodes, up to their last hyphen.
       ARRAY(
           SELECT DISTINCT regexp_replace(name, '[^-]*$', '')
           FROM nodes
           WHERE cluster_id = c.id AND ended_at IS NULL AND cloud = 'gcp'
       ) AS "node_stems!"
FROM clusters c
LEFT JOIN account_clusters here
    ON here.cluster_id = c.id AND here.account_id = $1 AND here.region = $2
WHERE c.archived_at IS NULL
