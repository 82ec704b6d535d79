-- Stores the pods $1, and returns those that are new or have changed. A run that has ended never changes.
INSERT INTO pods AS old SELECT * FROM jsonb_populate_recordset(NULL::pods, $1)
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
  AND (old.node_name, old.ended_at, old.cpu_millis, old.memory_bytes, old.gpus, old.do_not_disrupt) IS DISTINCT FROM
      (excluded.node_name, excluded.ended_at, excluded.cpu_millis, excluded.memory_bytes,
       excluded.gpus, excluded.do_not_disrupt)
RETURNING id
