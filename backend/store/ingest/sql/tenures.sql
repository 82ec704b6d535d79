-- The nodes of every cluster that are one of some machines, with the time for which each would pay.
--
-- $1  the machines, as the column `nodes.machine` names them
SELECT n.machine AS "machine!",
       n.id,
       n.cluster_id,
       n.paid_by,
       n.paid_by_until,
       n.tenure_from AS "from!",
       CASE
           WHEN c.archived_at IS NULL THEN n.tenure_to
           -- The node had ended, and paid up to its end, before its cluster was archived.
           WHEN n.billing ->> 'to' IS NOT NULL AND n.paid_by IS NULL THEN n.tenure_to
           -- The cost of an archived cluster's live nodes has stopped for good.
           ELSE least(n.tenure_to, greatest(n.tenure_from, w.watched_until))
       END AS "to"
FROM nodes n
JOIN clusters c ON c.id = n.cluster_id
LEFT JOIN watches w ON w.cluster_id = n.cluster_id AND w.resource = 'nodes'
WHERE n.machine = ANY($1)
