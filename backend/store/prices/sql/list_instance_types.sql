-- A page of the instance types, by cloud and name, each with the zones of all accounts.
--
-- $1      the cloud, or null for all
-- $2      the key of one type, or null for all
-- $3, $4  the cloud and the key of the last type on the page before, or null
-- $5      how many types
SELECT t.cloud, t.name, t.vcpus, t.memory_mib, t.arch,
       t.gpus, t.gpu_model, t.local_ssd_gib,
       t.max_pods, t.instance_store_gb,
       (
           SELECT array_agg(DISTINCT zone ORDER BY zone)
           FROM type_offerings o, unnest(o.zones) AS zone
           WHERE o.cloud = t.cloud AND o.type_key = t.type_key
       ) AS zones
FROM instance_types t
WHERE ($1::text IS NULL OR t.cloud = $1)
  AND ($2::text IS NULL OR t.type_key = $2)
  AND ($3::text IS NULL OR (t.cloud, t.type_key) > ($3, $4))
ORDER BY t.cloud, t.type_key
LIMIT $5
