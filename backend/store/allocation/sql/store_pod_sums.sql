-- Stores the sums of one day of a cluster's pod runs, and deletes the runs that ended in that day,
-- unless a node's receipt shows them.
--
-- $1        the cluster
-- $2        up to when its pods had been summed before, or null if this is the first day
-- $3        the end of the day
-- $4 to $7  one array for each column of the sums, in the order below

-- The sums. Each hangs on the first object of its node, which has the node's id.
WITH new_sums AS (
    INSERT INTO pod_sums (object_id, starts_at, ends_at, shares)
    SELECT * FROM unnest($4::uuid[], $5::timestamptz[], $6::timestamptz[], $7::jsonb[])
),

-- The ledger, which notes that the day is summed.
advanced_ledger AS (
    UPDATE ledgers SET pods_summed_until = $3 WHERE cluster_id = $1
)

DELETE FROM pods p
WHERE cluster_id = $1
  AND ($2::timestamptz IS NULL OR ended_at >= $2)
  AND ended_at < $3
  -- A cause cites an event about the pod.
  AND NOT EXISTS (SELECT FROM events e JOIN citations ON event_id = e.id WHERE subject_id = p.id)
  -- A cause cites the pod itself.
  AND NOT EXISTS (SELECT FROM pod_citations WHERE pod_id = p.id)
  -- The pod was among the last on its node.
  AND NOT EXISTS (
      SELECT FROM objects o JOIN nodes n ON n.id = o.node_id
      WHERE o.id = p.object_id
        AND is_workload
        AND ended_with(p, coalesce(n.removed_at, n.draining_at))
  )
