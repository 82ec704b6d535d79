-- A fleet of 100 clusters with 10 pools each, and :nodes past nodes that lived a day, with 5 events each.
-- A node starts every 31.5 s, so a million make a year. Every node is a copy of `model`, which the demo made.
SET maintenance_work_mem = '1GB';
SET synchronous_commit = off;
SET session_replication_role = replica; -- skips the checks of foreign keys

CREATE FUNCTION pg_temp.id(kind text, number bigint) RETURNS uuid LANGUAGE sql IMMUTABLE AS $$ SELECT md5(kind || number)::uuid $$;

-- Kept, so that the indexes can be built once at the end.
CREATE TEMP TABLE indexes AS SELECT indexname, indexdef FROM pg_indexes
WHERE tablename IN ('nodes', 'objects', 'events', 'cost_lines', 'node_templates') AND indexname NOT LIKE '%pkey';
SELECT 'DROP INDEX ' || indexname FROM indexes \gexec

CREATE TEMP TABLE model AS SELECT * FROM jsonb_populate_record(NULL::nodes, :'node');
CREATE TEMP TABLE model_object AS SELECT * FROM jsonb_populate_record(NULL::objects, :'object');
CREATE TEMP TABLE model_event AS SELECT * FROM jsonb_populate_record(NULL::events, :'event');

INSERT INTO clusters (id, name, source, version, apply_enabled) SELECT pg_temp.id('cluster', c), 'cluster-' || c, 'context', 'v1.34.3', false FROM generate_series(0, 99) c;
INSERT INTO leases (cluster_id, renewed_at) SELECT id, now() + interval '10 years' FROM clusters;
INSERT INTO watches SELECT id, resource, 'ok', NULL, date_trunc('second', now()) FROM clusters, unnest('{nodes,pods}'::text[]) resource;
INSERT INTO pools (id, cluster_id, provisioner, name) SELECT pg_temp.id('pool', p), pg_temp.id('cluster', p % 100), 'karpenter', 'pool-' || p / 100 FROM generate_series(0, 999) p;
-- 3,000 slices by instance type, 1,000 by pool and 100 by cluster.
INSERT INTO slices (id, level, cluster_id, pool_id, attributes, currency)
SELECT pg_temp.id('slice', s), level, pg_temp.id('cluster', s % 100), CASE WHEN level < 3 THEN pg_temp.id('pool', s % 1000) END,
       jsonb_build_object('pool', CASE WHEN level < 3 THEN 'pool-' || s % 1000 / 100 END)
           || CASE WHEN level = 1 THEN jsonb_build_object('instance_type', 'm5.' || (2 << (s / 1000)) || 'xlarge', 'kind', 'compute') ELSE '{}' END, 'USD'
FROM generate_series(0, 4099) s, width_bucket(s, '{0, 3000, 4000}'::int[]) level;

CREATE TEMP TABLE lives AS
SELECT i, pg_temp.id('node', i) AS id, pg_temp.id('cluster', i % 100) AS cluster_id, pg_temp.id('pool', i % 1000) AS pool_id,
       'node-' || left(md5(i::text), 12) AS name, 'm5.' || (2 << (i % 3000 / 1000)) || 'xlarge' AS type, started_at,
       CASE WHEN i > 2739 THEN started_at + interval '1 day' END AS ended_at
FROM generate_series(:nodes + 2739, 1, -1) i, date_trunc('second', now() - i * interval '31.536 seconds') started_at;

INSERT INTO nodes (id, cluster_id, pool_id, name, provisioner, from_template, cloud, region, zone, instance_type, instance_id, capacity_type, os, arch,
                   cpu_millis, memory_bytes, allocatable, kubelet_version, image, ready, started_at, requested_at, launched_at, registered_at, ready_at,
                   ended_at, changed_at, seconds_to_ready, start_kind, start_cause, end_kind, end_cause, billing, derived_version, search)
SELECT l.id, l.cluster_id, l.pool_id, l.name, m.provisioner, m.from_template, m.cloud, m.region, m.zone, type, 'i-' || i, m.capacity_type, m.os, m.arch,
       m.cpu_millis, m.memory_bytes, m.allocatable, m.kubelet_version, m.image, l.ended_at IS NULL, l.started_at, l.started_at, l.started_at,
       l.started_at + interval '20 s', l.started_at + (30 + i % 61) * interval '1 s', l.ended_at, coalesce(l.ended_at, l.started_at), 30 + i % 61,
       m.start_kind, m.start_cause, CASE WHEN l.ended_at IS NOT NULL THEN m.end_kind END, CASE WHEN l.ended_at IS NOT NULL THEN m.end_cause END,
       m.billing, m.derived_version, concat_ws(' ', l.name, 'i-' || i, type)
FROM lives l, model m;
INSERT INTO objects (id, cluster_id, node_id, resource, name, created_at, gone_at, used, body)
SELECT l.id, l.cluster_id, l.id, m.resource, l.name, started_at, ended_at, true, m.body FROM lives l, model_object m;
INSERT INTO cost_lines (cluster_id, node_id, kind, item, starts_at, ends_at, is_live, slice_ids, price_keys, rate, currency, basis, source)
SELECT cluster_id, id, 'compute', type, started_at, ended_at, ended_at IS NULL,
       ARRAY[pg_temp.id('slice', i % 3000), pg_temp.id('slice', 3000 + i % 1000), pg_temp.id('slice', 4000 + i % 100)],
       ARRAY[type], 0.384 * (1 << (i % 3000 / 1000)), 'USD', 'list', 'Benchmark'
FROM lives;
INSERT INTO events (id, cluster_id, at, last_at, count, body, object_id, targets_claim, scale_up, search)
SELECT pg_temp.id('event', i * 5 + step), l.cluster_id, instant, instant, 1, m.body, l.id, false, false,
       name || (ARRAY[' launched', ' registered', ' ready', ' draining', ' deleted'])[step + 1]
FROM lives l, generate_series(0, 4) step, LATERAL (SELECT started_at + step * interval '1 minute' AS instant) happened, model_event m WHERE ended_at IS NOT NULL;
INSERT INTO citations SELECT id, pg_temp.id('event', i * 5 + 3) FROM lives WHERE ended_at IS NOT NULL;
-- Ten pods on each live node, and on the oldest, whose receipt is timed.
INSERT INTO pods (id, cluster_id, namespace, name, workload, node_name, object_id, cpu_millis, memory_bytes, is_workload, created_at, scheduled_at)
SELECT pg_temp.id('pod', i * 10 + p), cluster_id, 'default', 'app-' || i || '-' || p, 'default/Deployment/app-' || p, name, id, 100, 1 << 28, true, started_at, started_at
FROM lives, generate_series(0, 9) p WHERE ended_at IS NULL OR i = :nodes + 2739;

SELECT indexdef FROM indexes \gexec
VACUUM ANALYZE;
-- nodeledger now makes the rollups.
INSERT INTO ledgers (cluster_id) SELECT id FROM clusters;
