-- The templates with the ids $1, each with its latest revision and its state.
SELECT t.id, c.name AS "cluster?", t.cluster_id, t.kind, t.name, t.archived_at,
       latest.source, latest.withheld, latest.created_at AS updated_at,
       t.latest_revision, t.live_revision, t.applied_revision,
       CASE WHEN t.unapplied_revision < t.latest_revision THEN t.unapplied_revision END AS overtaken_revision,
       CASE WHEN t.cluster_id IS NULL THEN 'draft'
            WHEN (t.cluster_id, t.live ->> 'uid') IN (SELECT cluster_id, uid FROM left_out_objects) THEN 'outdated'
            WHEN t.live_revision IS NULL THEN 'absent'
            WHEN t.live ->> 'deleting_at' IS NOT NULL THEN 'deleting'
            WHEN t.live_revision <> t.latest_revision THEN 'pending'
            WHEN t.unapplied_revision < t.latest_revision THEN 'overtaken'
            WHEN applied.live_manifest <> latest.live_manifest THEN 'diverged'
            ELSE 'live'
       END AS "state!: TemplateState",
       -- A claim that has no machine has nothing to bill, and is not yet a live node.
       (SELECT count(*) FROM node_templates link JOIN nodes n ON n.id = link.node_id
        WHERE (link.cluster_id, link.kind, link.name) = (t.cluster_id, t.kind, t.name)
          AND link.is_live AND n.billing IS NOT NULL) AS "live_nodes!"
FROM templates t
JOIN revisions latest ON (latest.template_id, latest.number) = (t.id, t.latest_revision)
LEFT JOIN revisions applied ON (applied.template_id, applied.number) = (t.id, t.applied_revision)
LEFT JOIN clusters c ON c.id = t.cluster_id
WHERE t.id = ANY($1)
ORDER BY t.name, t.id
