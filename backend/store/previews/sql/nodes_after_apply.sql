-- The nodes by which an apply is judged: those that were to go, and those of its pools that have
-- started or ended since.
--
-- $1      the cluster
-- $2      the names of the pools
-- $3      the nodes that were to go
-- $4, $5  the time of the apply, and the latest time that is of interest

-- A claim and its Node may have become one record since.
WITH going AS (
    SELECT DISTINCT coalesce(o.node_id, named.id) AS id
    FROM unnest($3::uuid[]) AS named (id)
    LEFT JOIN objects o ON o.id = named.id
)

SELECT p.name AS pool, n.instance_type, n.capacity_type,
       going.id IS NOT NULL AS "was_to_go!",
       n.started_at, n.start_kind AS "start_kind: StartKind",
       n.ended_at, n.end_kind AS "end_kind: EndKind",
       line.rate AS "rate?: Money", line.currency AS "currency?"
FROM nodes n
JOIN pools p ON p.id = n.pool_id
LEFT JOIN going ON going.id = n.id
-- The price of its machine at the apply, or else its first.
LEFT JOIN LATERAL (
    SELECT rate, currency
    FROM cost_lines
    WHERE node_id = n.id AND kind = 'compute'
    ORDER BY starts_at > $4, abs(extract(epoch FROM starts_at - $4))
    LIMIT 1
) line ON true
WHERE n.cluster_id = $1
  AND p.name = ANY($2)
  AND coalesce(n.ended_at, 'infinity') >= $4
  AND n.started_at <= $5
  AND (going.id IS NOT NULL OR n.started_at >= $4 OR n.ended_at <= $5)
