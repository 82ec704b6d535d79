-- How many nodes an apply was predicted to replace, and what has happened since. It gives no row if
-- there was no such apply. One of the two parameters is null.
--
-- $1  the preview that was applied
-- $2  a template, whose last apply is meant

-- The applies that changed something: that of the preview, or all those of the template.
WITH applies AS (
    SELECT id,
           changed AS changed_templates,
           (outcome ->> 'applied_at')::timestamptz AS applied_at,
           body -> 'replaced' AS nodes_to_replace
    FROM previews
    WHERE (id = $1 AND changed <> '{}') OR changed @> ARRAY[$2::uuid]
),

-- The apply that the answer is about.
last_apply AS (
    SELECT * FROM applies ORDER BY applied_at DESC, id DESC LIMIT 1
),

-- The nodes that each apply's preview said would be replaced, and why.
named_nodes AS (
    SELECT applies.id AS preview_id,
           applies.applied_at,
           node ->> 'reason' AS reason,
           -- A claim and its Node may have become one record since.
           coalesce(
               (SELECT node_id FROM objects WHERE id = (node ->> 'node_id')::uuid),
               (node ->> 'node_id')::uuid
           ) AS id
    FROM applies, jsonb_array_elements(nodes_to_replace) node
),

-- The nodes that the last apply is expected to replace.
predicted_nodes AS (
    SELECT named.id
    FROM named_nodes named
    JOIN last_apply ON last_apply.id = named.preview_id

    UNION

    -- The nodes of earlier applies that were still waiting to be replaced.
    SELECT named.id
    FROM named_nodes named
    JOIN nodes n ON n.id = named.id
    CROSS JOIN last_apply
    WHERE named.preview_id <> last_apply.id
      AND (n.ended_at IS NULL OR n.ended_at >= last_apply.applied_at)
      -- A node stays if the template has since gone back to the manifest that it came from.
      AND NOT EXISTS (
          SELECT
          FROM templates t
          JOIN node_templates link
            ON link.node_id = n.id AND (link.kind, link.name) = (t.kind, t.name)
          JOIN revisions origin ON (origin.template_id, origin.number) = (t.id, link.revision)
          JOIN revisions later ON later.template_id = t.id AND later.number > origin.number
          WHERE t.id = $2
            AND later.live_at >= named.applied_at
            AND later.live_manifest = origin.live_manifest
      )
),

-- For each predicted node, whether it went as predicted. That is null while the node is live.
fates AS (
    SELECT n.end_kind IN ('drifted', 'pool-deleted')
        -- Fewer replicas, expiry and consolidation count only if it was named for one of them.
        OR (
            n.end_kind IN ('scaled-down', 'expired', 'empty', 'underutilized')
            AND n.id IN (
                SELECT id FROM named_nodes
                WHERE reason IN ('ReplicasReduced', 'Expired', 'Empty', 'Underutilized')
            )
        ) AS is_replaced
    FROM predicted_nodes
    LEFT JOIN nodes n USING (id)
),

-- The older nodes of the changed templates that have gone by drift, and were not predicted to.
unpredicted_nodes AS (
    SELECT DISTINCT n.id
    FROM last_apply
    JOIN templates t ON t.id = ANY(last_apply.changed_templates)
    JOIN node_templates link
      ON (link.cluster_id, link.kind, link.name) = (t.cluster_id, t.kind, t.name)
    JOIN nodes n ON n.id = link.node_id
    WHERE n.started_at <= last_apply.applied_at
      AND n.removed_at >= last_apply.applied_at
      AND n.end_kind = 'drifted'
      AND n.id NOT IN (SELECT id FROM predicted_nodes)
)

SELECT id AS "preview_id!: PreviewId",
       applied_at AS "applied_at!",
       (SELECT count(*) FROM fates) AS "predicted!",
       (SELECT count(*) FROM fates WHERE is_replaced) AS "replaced!",
       (SELECT count(*) FROM fates WHERE NOT is_replaced) AS "gone_otherwise!",
       (SELECT count(*) FROM unpredicted_nodes) AS "unpredicted!"
FROM last_apply
