-- Locks one cluster whose rollups are behind or stale, and says how far they should reach. The
-- clusters take turns.
--
-- $1  the format of the rollups that this release writes
-- $2  the version of the rules by which this release derives nodes
SELECT a.cluster_id AS "cluster: ClusterId",
       CASE WHEN format = $1 THEN allocated_until END AS allocated_until,
       target AS "target!",
       now() AS "now!"
FROM allocations a
JOIN watches of_nodes ON of_nodes.cluster_id = a.cluster_id AND of_nodes.resource = 'nodes'

-- Up to when the cluster is known. Pods that cannot be watched hold nothing back.
LEFT JOIN watches of_pods
    ON of_pods.cluster_id = a.cluster_id AND of_pods.resource = 'pods' AND of_pods.state = 'ok'
CROSS JOIN LATERAL (SELECT least(of_nodes.watched_until, of_pods.watched_until) AS until) known

-- An answer reads the runs of each node on which something has changed since the rollups end. A
-- cluster is busy once more runs have begun since then than a twentieth of its nodes, and than ten.
-- An open end is matched as the index `nodes_lifetime` spells it.
CROSS JOIN LATERAL (
    SELECT count(*) AS nodes
    FROM nodes
    WHERE cluster_id = a.cluster_id AND coalesce(ended_at, 'infinity') = 'infinity'
) live
CROSS JOIN LATERAL (
    SELECT EXISTS (
        SELECT FROM pods
        WHERE cluster_id = a.cluster_id
          AND coalesce(run_since, scheduled_at)
              >= greatest(allocated_until, now() - interval '2 minutes')
        ORDER BY coalesce(run_since, scheduled_at)
        OFFSET greatest(live.nodes / 20, 10)
    ) AS is_busy
) activity

-- The rollups of a cluster that is being watched move on once a minute, or four times if it is
-- busy. They stay a little behind, since most changes are seen a few seconds after their time.
CROSS JOIN LATERAL (
    SELECT CASE
        WHEN known.until < now() - interval '2 minutes' THEN known.until
        WHEN is_busy THEN date_bin('15 seconds', known.until - interval '10 seconds', 'epoch')
        ELSE date_trunc('minute', known.until - interval '30 seconds')
    END AS target
) aim

WHERE of_nodes.watched_until IS NOT NULL
  AND (
      allocated_until IS NULL OR format <> $1 OR allocated_until < target
      OR EXISTS (
          SELECT FROM stale_spans WHERE cluster_id = a.cluster_id AND starts_at < allocated_until
      )
  )
  -- While its nodes are being priced or derived again, its rollups would be stale again at once.
  -- A missing version is matched as the index `nodes_derived` spells it.
  AND NOT EXISTS (
      SELECT FROM reprice_queue WHERE is_live IN (true, false) AND cluster_id = a.cluster_id
      OFFSET 0
  )
  AND NOT EXISTS (
      SELECT FROM nodes WHERE cluster_id = a.cluster_id AND coalesce(derived_version, 0) < $2
      OFFSET 0
  )
ORDER BY worked_at
LIMIT 1
FOR NO KEY UPDATE OF a SKIP LOCKED
