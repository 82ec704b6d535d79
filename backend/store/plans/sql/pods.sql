-- Counts a cluster's live pods that are equal for the planner and are on the same node. A pod
-- without a node counts only if Karpenter would launch one for it.
--
-- $1  the cluster
WITH live AS (
    SELECT name, node_name, workload, owner_kind, owner_id, spec_id,
           -- As text, these are quicker to group, and each distinct one is read only once.
           own_labels::text, volume_claims::text,
           is_terminating, is_unready, do_not_disrupt,
           -- A protection can last for some time from the pod's start.
           CASE WHEN do_not_disrupt IS NOT NULL THEN scheduled_at END AS protected_since,
           -- These are all that an earlier release stored of a pod's spec.
           CASE WHEN spec_id IS NULL THEN cpu_millis END AS cpu_millis,
           CASE WHEN spec_id IS NULL THEN memory_bytes END AS memory_bytes,
           CASE WHEN spec_id IS NULL THEN gpus END AS gpus
    FROM pods
    WHERE cluster_id = $1 AND ended_at IS NULL
      AND (node_name IS NOT NULL OR (is_unschedulable AND is_workload))
)
SELECT node_name, workload, owner_kind, owner_id, spec_id, own_labels, volume_claims,
       is_terminating, is_unready, do_not_disrupt, protected_since, cpu_millis, memory_bytes, gpus,
       count(*)::int AS "count!",
       min(name COLLATE "C") AS "first_name!"
FROM live
GROUP BY node_name, workload, owner_kind, owner_id, spec_id, own_labels, volume_claims,
         is_terminating, is_unready, do_not_disrupt, protected_since, cpu_millis, memory_bytes, gpus
