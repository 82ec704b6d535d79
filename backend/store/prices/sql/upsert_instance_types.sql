-- $1 has the facts of each type once, and $2 their keys in the same order.
INSERT INTO instance_types AS old (cloud, name, vcpus, memory_mib, arch, gpus, gpu_model, local_ssd_gib, type_key)
SELECT * FROM ROWS FROM (
    jsonb_to_recordset($1) AS (
        cloud text, instance_type text, vcpus numeric, memory_mib bigint, arch text,
        gpus integer, gpu_model text, local_ssd_gib bigint
    ),
    unnest($2::text[])
)
ON CONFLICT (cloud, type_key) DO UPDATE SET
    vcpus = coalesce(excluded.vcpus, old.vcpus),
    memory_mib = coalesce(excluded.memory_mib, old.memory_mib),
    arch = coalesce(excluded.arch, old.arch),
    gpus = coalesce(excluded.gpus, old.gpus),
    gpu_model = coalesce(excluded.gpu_model, old.gpu_model),
    local_ssd_gib = coalesce(excluded.local_ssd_gib, old.local_ssd_gib)
-- A row is written, and returned, only if one of the given facts differs from the stored one.
WHERE NOT to_jsonb(old) @> jsonb_strip_nulls(to_jsonb(excluded) - 'name')
RETURNING type_key
