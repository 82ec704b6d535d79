-- Packs the runs of the pods that ended on one day, and deletes those pods, unless a node's receipt
-- shows them.
--
-- $1  the cluster
-- $2  up to when its pods had been packed before, or null if this is the first day
-- $3  the end of the day

-- The pods that ended on that day, each with its last run.
WITH ended_pods AS MATERIALIZED (
    SELECT id, node_name, latest_run(p) AS run
    FROM pods p
    WHERE cluster_id = $1 AND ($2::timestamptz IS NULL OR ended_at >= $2) AND ended_at < $3
),

-- Their runs before that.
taken_runs AS (
    DELETE FROM earlier_runs WHERE (run).pod_id = ANY(ARRAY(SELECT id FROM ended_pods))
    RETURNING node_name, run
),

-- One row for each node. Sorted by workload, its runs compress better.
packed AS (
    INSERT INTO packed_runs (cluster_id, node_name, starts_at, ends_at, runs)
    SELECT $1, node_name, min((run).starts_at), max((run).ends_at),
           array_agg(run ORDER BY (run).workload)
    FROM (SELECT node_name, run FROM ended_pods UNION ALL TABLE taken_runs) runs
    WHERE node_name IS NOT NULL AND (run).starts_at < (run).ends_at
    GROUP BY node_name
),

-- The ledger, which notes that the day is packed.
advanced_ledger AS (
    UPDATE ledgers SET pods_packed_until = $3 WHERE cluster_id = $1
)

DELETE FROM pods p
WHERE id = ANY(ARRAY(SELECT id FROM ended_pods))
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
