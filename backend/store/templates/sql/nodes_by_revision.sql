-- Counts the nodes that were launched from each revision, newest revision first. The revision is
-- null for the nodes that are older than every known one.
--
-- $1  the template, or null for the live revisions from which no node has joined its cluster
SELECT
    t.id,
    link.revision,
    count(*) AS "launches!",
    -- A claim that has no machine has nothing to bill, and is not yet a live node.
    count(*) FILTER (WHERE link.is_live AND n.billing IS NOT NULL) AS "live_nodes!",
    count(*) FILTER (WHERE n.registered_at IS NOT NULL) AS "joined_nodes!",
    -- A launch that is stuck counts as failed before it has ended.
    count(*) FILTER (
        WHERE n.end_kind IN ('launch-failed', 'never-registered')
           OR (n.registered_at IS NULL AND n.trouble = 'stuck' AND n.trouble_at <= now())
    ) AS "failed_launches!"
FROM templates t
JOIN node_templates link ON (link.cluster_id, link.kind, link.name) = (t.cluster_id, t.kind, t.name)
JOIN nodes n ON n.id = link.node_id
WHERE t.id = $1
   OR (
       $1 IS NULL
       AND link.revision = t.live_revision
       AND t.cluster_id IN (SELECT id FROM clusters WHERE archived_at IS NULL)
       -- One node that has joined is enough to pass over a revision, without counting the others.
       AND NOT EXISTS (
           SELECT
           FROM node_templates other_link
           JOIN nodes other_node ON other_node.id = other_link.node_id
           WHERE (other_link.cluster_id, other_link.kind, other_link.name, other_link.revision)
               = (t.cluster_id, t.kind, t.name, t.live_revision)
             AND other_node.registered_at IS NOT NULL
       )
   )
GROUP BY t.id, link.revision
ORDER BY link.revision DESC NULLS LAST
