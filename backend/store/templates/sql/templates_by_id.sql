-- Some templates, by name, each with its latest revision, its state and its count of live nodes.
--
-- $1  the ids of the templates
SELECT
    t.id, c.name AS "cluster?", t.cluster_id, t.kind, t.name, t.archived_at,
    latest.source, latest.withheld, latest.created_at AS updated_at,
    t.latest_revision, t.live_revision, t.applied_revision,
    CASE
        WHEN t.unapplied_revision < t.latest_revision THEN t.unapplied_revision
    END AS overtaken_revision,

    CASE
        WHEN t.cluster_id IS NULL THEN 'draft'
        -- The present state of its object could not be stored.
        WHEN (t.cluster_id, t.live ->> 'uid') IN (SELECT cluster_id, uid FROM left_out_objects)
            THEN 'outdated'
        WHEN t.live_revision IS NULL THEN 'absent'
        WHEN t.live ->> 'deleting_at' IS NOT NULL THEN 'deleting'
        WHEN t.live_revision <> t.latest_revision THEN 'pending'
        -- A saved edit was never applied, and a later revision lacks its changes.
        WHEN t.unapplied_revision < t.latest_revision THEN 'overtaken'
        -- Its object has been changed elsewhere since the last apply.
        WHEN applied.live_manifest <> latest.live_manifest THEN 'diverged'
        ELSE 'live'
    END AS "state!: TemplateState",

    (
        SELECT count(*)
        FROM node_templates link
        JOIN nodes n ON n.id = link.node_id
        WHERE (link.cluster_id, link.kind, link.name) = (t.cluster_id, t.kind, t.name)
          AND link.is_live
          -- A claim that has no machine has nothing to bill, and is not yet a live node.
          AND n.billing IS NOT NULL
    ) AS "live_nodes!"
FROM templates t
JOIN revisions latest ON (latest.template_id, latest.number) = (t.id, t.latest_revision)
LEFT JOIN revisions applied ON (applied.template_id, applied.number) = (t.id, t.applied_revision)
LEFT JOIN clusters c ON c.id = t.cluster_id
WHERE t.id = ANY($1)
ORDER BY t.name, t.id
