-- The workloads' pods that were pending when their Node was asked for, oldest first.
--
-- $1  the ids of the Nodes
-- $2  when each of the Nodes was asked for
SELECT launch.node AS "node!: ObjectId",
       pod.id AS "id!: ObjectId",
       pod.namespace || '/' || pod.name AS "path!",
       pod.created_at AS "created_at!",
       pod.scheduled_at AS "scheduled_at!"
FROM unnest($1::uuid[], $2::timestamptz[]) AS launch (node, asked_at)
CROSS JOIN LATERAL (
    SELECT id, namespace, name, created_at, scheduled_at
    FROM pods
    WHERE object_id = launch.node
      AND is_workload
      AND created_at <= launch.asked_at
      AND scheduled_at >= launch.asked_at
      AND scheduled_at > created_at
    -- `OFFSET 0` makes the planner look up each Node's pods, even before its first statistics.
    OFFSET 0
) pod
ORDER BY pod.created_at, pod.id
