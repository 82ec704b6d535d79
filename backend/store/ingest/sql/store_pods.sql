-- Stores pods, each with its latest run, and returns those that are new or have changed. A pod that
-- has ended never changes.
--
-- $1        the cluster
-- $2 to $31 one array for each of the other columns, in the order below
INSERT INTO pods AS old (
    cluster_id,
    id, namespace, name, node_name,
    owner_kind, owner_name, workload, is_workload,
    cpu_millis, memory_bytes, gpus, gpu_slices,
    do_not_disrupt, disruption, provisioned,
    created_at, scheduled_at, ended_at, times_corrected,
    owner_id, run_since, gpu_parts, gpu_percent, claims_devices,
    spec_id, own_labels, volume_claims, is_terminating, is_unready, is_unschedulable
)
SELECT $1::uuid, pod.*
FROM unnest(
    $2::uuid[], $3::text[], $4::text[], $5::text[],
    $6::text[], $7::text[], $8::text[], $9::bool[],
    $10::bigint[], $11::bigint[], $12::int[], $13::int[],
    $14::text[], $15::text[], $16::text[],
    $17::timestamptz[], $18::timestamptz[], $19::timestamptz[], $20::bool[],
    $21::uuid[], $22::timestamptz[], $23::int[], $24::int[], $25::bool[],
    $26::uuid[], $27::jsonb[], $28::jsonb[], $29::bool[], $30::bool[], $31::bool[]
) AS pod
ON CONFLICT (id) DO UPDATE SET
    node_name = coalesce(old.node_name, excluded.node_name),
    scheduled_at = excluded.scheduled_at,
    ended_at = excluded.ended_at,
    times_corrected = excluded.times_corrected,
    workload = excluded.workload,
    owner_id = excluded.owner_id,
    run_since = excluded.run_since,
    cpu_millis = excluded.cpu_millis,
    memory_bytes = excluded.memory_bytes,
    gpus = excluded.gpus,
    gpu_slices = excluded.gpu_slices,
    gpu_parts = excluded.gpu_parts,
    gpu_percent = excluded.gpu_percent,
    claims_devices = excluded.claims_devices,
    spec_id = excluded.spec_id,
    own_labels = excluded.own_labels,
    volume_claims = excluded.volume_claims,
    is_terminating = excluded.is_terminating,
    is_unready = excluded.is_unready,
    is_unschedulable = excluded.is_unschedulable,
    do_not_disrupt = excluded.do_not_disrupt,
    disruption = excluded.disruption,
    provisioned = coalesce(excluded.provisioned, old.provisioned)
WHERE old.ended_at IS NULL
  AND (
      old.node_name, old.do_not_disrupt, latest_run(old),
      old.spec_id, old.own_labels, old.volume_claims,
      old.is_terminating, old.is_unready, old.is_unschedulable
  ) IS DISTINCT FROM (
      excluded.node_name, excluded.do_not_disrupt, latest_run(excluded),
      excluded.spec_id, excluded.own_labels, excluded.volume_claims,
      excluded.is_terminating, excluded.is_unready, excluded.is_unschedulable
  )
RETURNING id
