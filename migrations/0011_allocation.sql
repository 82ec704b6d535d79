-- The average share of a node that each workload asked for, for a day or the part of one that had one price.
-- It holds no money, so that a late price still reaches it.
CREATE TABLE pod_sums (
    -- One of the node's objects.
    object_id uuid NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz NOT NULL,
    shares jsonb NOT NULL,
    PRIMARY KEY (object_id, starts_at)
);

-- Whether a pod was still there when the removal of its node began; the margin is for clocks that differ.
-- A drain by hand, or a node's death, evicts pods some time before anything is removed.
CREATE FUNCTION ended_with(pod pods, removed_at timestamptz) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT removed_at IS NOT NULL AND (pod.ended_at IS NULL OR removed_at - pod.ended_at <=
        CASE WHEN pod.disruption <> 'PreemptionByScheduler' THEN interval '1 hour' ELSE '2 seconds' END)
$$;

-- What the pods on some live nodes ask for, and what those offer. Null if their pods are not being watched.
CREATE FUNCTION usage_of(wanted uuid[]) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'requested_cpu_millis', least(coalesce(sum(asked.cpu_millis), 0), 9e18),
        'requested_memory_bytes', least(coalesce(sum(asked.memory_bytes), 0), 9e18),
        'requested_gpus', coalesce(sum(asked.gpus), 0),
        'allocatable_cpu_millis', least(coalesce(sum((allocatable ->> 'cpu_millis')::bigint), 0), 9e18),
        'allocatable_memory_bytes', least(coalesce(sum((allocatable ->> 'memory_bytes')::bigint), 0), 9e18),
        'allocatable_gpus', coalesce(sum((allocatable ->> 'gpus')::bigint), 0))
    FROM nodes n JOIN watches w ON w.cluster_id = n.cluster_id AND w.resource = 'pods' AND w.state = 'ok', LATERAL (
        SELECT sum(cpu_millis) AS cpu_millis, sum(memory_bytes) AS memory_bytes, sum(gpus) AS gpus
        FROM objects o JOIN pods ON object_id = o.id WHERE o.node_id = n.id AND coalesce(ended_at, 'infinity') = 'infinity'
    ) asked
    WHERE n.id = ANY(wanted) AND allocatable IS NOT NULL HAVING count(*) > 0
$$;
