-- Stores runs of pods, and returns those that are new or have changed. A run that has ended never
-- changes.
--
-- $1        the cluster
-- $2 to $20 one array for each of the other columns, in the order below
INSERT INTO pods AS old (
    cluster_id,
    id, namespace, name, node_name,
    owner_kind, owner_name, workload, is_workload,
    cpu_millis, memory_bytes, gpus, gpu_slices,
    do_not_disrupt, disruption, provisioned,
    created_at, scheduled_at, ended_at, times_corrected
)
SELECT $1::uuid, pod.*
FROM unnest(
    $2::uuid[], $3::text[], $4::text[], $5::text[],
    $6::text[], $7::text[], $8::text[], $9::bool[],
    $10::bigint[], $11::bigint[], $12::int[], $13::int[],
    $14::text[], $15::text[], $16::text[],
    $17::timestamptz[], $18::timestamptz[], $19::timestamptz[], $20::bool[]
) AS pod
ON CONFLICT (id) DO UPDATE SET
    node_name = coalesce(old.node_name, excluded.node_name),
    scheduled_at = excluded.scheduled_at,
    ended_at = excluded.ended_at,
    times_corrected = excluded.times_corrected,
    cpu_millis = excluded.cpu_millis,
    memory_bytes = excluded.memory_bytes,
    gpus = excluded.gpus,
    gpu_slices = excluded.gpu_slices,
    do_not_disrupt = excluded.do_not_disrupt,
    disruption = excluded.disruption,
    provisioned = coalesce(excluded.provisioned, old.provisioned)
WHERE old.ended_at IS NULL
  AND (old.node_name, old.ended_at, old.do_not_disrupt,
       old.cpu_millis, old.memory_bytes, old.gpus)
      IS DISTINCT FROM
      (excluded.node_name, excluded.ended_at, excluded.do_not_disrupt,
       excluded.cpu_millis, excluded.memory_bytes, excluded.gpus)
RETURNING id
