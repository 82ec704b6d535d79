-- Stores facts about instance types, and returns the keys of the types that are new or changed.
-- A fact that is null leaves the stored one as it is.
--
-- $1 to $11  one array for each column, in the order below; no type may be in them twice
INSERT INTO instance_types AS old (
    cloud, type_key, name,
    vcpus, memory_mib, arch,
    gpus, gpu_model, local_ssd_gib,
    max_pods, instance_store_gb
)
SELECT *
FROM unnest(
    $1::text[], $2::text[], $3::text[],
    $4::numeric[], $5::bigint[], $6::text[],
    $7::integer[], $8::text[], $9::bigint[],
    $10::integer[], $11::bigint[]
)
ON CONFLICT (cloud, type_key) DO UPDATE SET
    vcpus = coalesce(excluded.vcpus, old.vcpus),
    memory_mib = coalesce(excluded.memory_mib, old.memory_mib),
    arch = coalesce(excluded.arch, old.arch),
    gpus = coalesce(excluded.gpus, old.gpus),
    gpu_model = coalesce(excluded.gpu_model, old.gpu_model),
    local_ssd_gib = coalesce(excluded.local_ssd_gib, old.local_ssd_gib),
    max_pods = coalesce(excluded.max_pods, old.max_pods),
    instance_store_gb = coalesce(excluded.instance_store_gb, old.instance_store_gb)
-- A row is written, and returned, only if one of the given facts differs from the stored one.
-- Another spelling of the name is no such difference.
WHERE NOT to_jsonb(old) @> jsonb_strip_nulls(to_jsonb(excluded) - 'name')
RETURNING type_key
