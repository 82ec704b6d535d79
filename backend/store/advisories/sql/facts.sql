-- What the advisors may know of some clusters: one row for each, in the order given.
--
-- $1  the clusters
SELECT
    (SELECT max(name) FROM account_clusters WHERE cluster_id = cluster.id) AS cloud_name,
    (
        SELECT coalesce(json_agg(live_node ORDER BY name), '[]')
        FROM (
            SELECT id, name, provisioner, role, cloud, capacity_type, os, image, cpu_millis,
                   kubelet_version
            FROM nodes
            WHERE cluster_id = cluster.id AND ended_at IS NULL
        ) live_node
    ) AS "nodes!: Json<Vec<LiveNode>>",
    (
        SELECT coalesce(json_agg(install ORDER BY namespace, name), '[]')
        FROM installs install
        WHERE cluster_id = cluster.id
    ) AS "installs!: Json<Vec<Install>>",
    (
        SELECT coalesce(json_agg(live_template ORDER BY kind, name), '[]')
        FROM (
            SELECT t.id, t.kind, t.name, r.source, t.live -> 'manifest' AS manifest
            FROM templates t
            JOIN revisions r ON r.template_id = t.id AND r.number = t.live_revision
            WHERE t.cluster_id = cluster.id AND t.live IS NOT NULL
        ) live_template
    ) AS "templates!: Json<Vec<LiveTemplate>>",
    (
        SELECT coalesce(jsonb_object_agg(component, version), '{}')
        FROM corrected_versions
        WHERE cluster_id = cluster.id
    ) AS "corrections!: Json<BTreeMap<Component, String>>",
    (
        SELECT coalesce(jsonb_object_agg(advisory, dismissal), '{}')
        FROM dismissals dismissal
        WHERE cluster_id = cluster.id
    ) AS "dismissals!: Json<BTreeMap<String, Dismissal>>"
FROM unnest($1::uuid[]) WITH ORDINALITY AS cluster (id, place)
ORDER BY place
