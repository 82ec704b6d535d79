-- The nodes that may have been launched from a template's live revision, and are not linked to it.
--
-- $1  the template
SELECT n.id AS "id: ObjectId"
FROM templates t
JOIN revisions r ON (r.template_id, r.number) = (t.id, t.live_revision)
JOIN node_templates link ON (link.cluster_id, link.kind, link.name) = (t.cluster_id, t.kind, t.name)
JOIN nodes n ON n.id = link.node_id
WHERE t.id = $1
  AND link.revision IS DISTINCT FROM r.number
  -- A live node whose revision is not known yet, or any node that started under the revision.
  AND ((link.is_live AND link.revision IS NULL) OR n.started_at >= r.live_at)
