-- The times since $2 in which the machines of the cluster $1 were not watched.

SELECT coalesce(starts_at, $2) AS "from!", ends_at AS "to!"
FROM gaps
WHERE cluster_id = $1 AND resource IN ('nodes', 'nodeclaims', 'machines') AND ends_at > $2

UNION ALL

-- An outage is written as a gap only when it ends.
SELECT watched_until, now()
FROM watches
WHERE cluster_id = $1 AND resource = 'nodes' AND watched_until < now() - interval '1 minute'
