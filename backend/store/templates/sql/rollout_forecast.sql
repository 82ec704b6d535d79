-- What an apply predicted, against what has happened since.
-- $1 is a preview, or else $2 is a template, whose last apply is meant.
WITH applies AS (
    SELECT id, changed, (outcome ->> 'applied_at')::timestamptz AS at, body -> 'replaced' AS replaced
    FROM previews
    WHERE id = $1 AND changed <> '{}' OR changed @> ARRAY[$2::uuid]
), latest AS (
    SELECT * FROM applies ORDER BY at DESC, id DESC LIMIT 1
), named AS (
    -- The nodes that each apply named. A claim and its Node may have become one record since.
    SELECT applies.id AS preview_id, applies.at, node ->> 'reason' AS reason,
           coalesce((SELECT node_id FROM objects WHERE id = (node ->> 'node_id')::uuid), (node ->> 'node_id')::uuid) AS id
    FROM applies, jsonb_array_elements(replaced) node
), predicted AS (
    SELECT named.id FROM named JOIN latest ON latest.id = named.preview_id
    UNION
    -- The nodes of earlier applies that were still waiting, unless the template has gone back to what they came from.
    SELECT named.id
    FROM named JOIN nodes n ON n.id = named.id, latest
    WHERE named.preview_id <> latest.id AND (n.ended_at IS NULL OR n.ended_at >= latest.at)
      AND NOT EXISTS (
          SELECT FROM templates t
          JOIN node_templates link ON link.node_id = n.id AND (link.kind, link.name) = (t.kind, t.name)
          JOIN revisions origin ON (origin.template_id, origin.number) = (t.id, link.revision)
          JOIN revisions later ON later.template_id = t.id AND later.number > origin.number
          WHERE t.id = $2 AND later.live_at >= named.at AND later.live_manifest = origin.live_manifest
      )
), fates AS (
    -- Consolidation, expiry and fewer replicas count only for a node that was named for one of them. Null is a live node.
    SELECT n.end_kind IN ('drifted', 'pool-deleted')
           OR n.end_kind IN ('scaled-down', 'expired', 'empty', 'underutilized')
              AND n.id IN (SELECT id FROM named WHERE reason IN ('ReplicasReduced', 'Expired', 'Empty', 'Underutilized'))
           AS is_replaced
    FROM predicted LEFT JOIN nodes n USING (id)
), unpredicted AS (
    SELECT DISTINCT n.id
    FROM latest
    JOIN templates t ON t.id = ANY(latest.changed)
    JOIN node_templates link ON (link.cluster_id, link.kind, link.name) = (t.cluster_id, t.kind, t.name)
    JOIN nodes n ON n.id = link.node_id
    WHERE n.started_at <= latest.at AND n.removed_at >= latest.at AND n.end_kind = 'drifted'
      AND n.id NOT IN (SELECT id FROM predicted)
)
SELECT id AS "preview_id!: PreviewId",
       at AS "applied_at!",
       (SELECT count(*) FROM fates) AS "predicted!",
       (SELECT count(*) FROM fates WHERE is_replaced) AS "replaced!",
       (SELECT count(*) FROM fates WHERE NOT is_replaced) AS "gone_otherwise!",
       (SELECT count(*) FROM unpredicted) AS "unpredicted!"
FROM latest
