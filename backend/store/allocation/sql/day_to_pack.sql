-- One cluster whose oldest day of ended pods is due to be packed, with that day. It locks the
-- cluster's ledger.
--
-- $1  the instant by which the day must have ended
SELECT cluster_id, day AS "day!", pods_packed_until
FROM ledgers l
-- The day after the last one that was packed, or else the day of the cluster's first pod.
CROSS JOIN LATERAL (
    SELECT coalesce(
        pods_packed_until,
        (SELECT date_trunc('day', min(created_at)) FROM pods WHERE cluster_id = l.cluster_id)
    ) AS day
) oldest
WHERE day + interval '1 day' <= $1
  -- Both the Nodes and the pods must have been watched up to the day's end.
  AND NOT EXISTS (
      SELECT FROM watches
      WHERE cluster_id = l.cluster_id
        AND resource IN ('nodes', 'pods')
        AND (watched_until IS NULL OR watched_until < day + interval '1 day')
  )
LIMIT 1
FOR NO KEY UPDATE OF l
