-- 31 days of a fleet of 7 clusters with 3 pools each, and the pods that ran on it.
--
-- Of its :slots nodes, five in six run services: each lives 3 days, and has 3 daemons and 25 replicas of 500
-- workloads. The others live a day and run short tasks of 20 DAGs, :tasks_a_day in all. With :bare_tasks, the tasks
-- have no labels, so that each is a workload of its own. Every node is a copy of :node, which the demo made.
SET maintenance_work_mem = '1GB';
SET synchronous_commit = off;
SET session_replication_role = replica; -- skips the checks of foreign keys

CREATE SCHEMA bench;
CREATE FUNCTION bench.id(kind text, number bigint) RETURNS uuid LANGUAGE sql IMMUTABLE AS $$
    SELECT md5(kind || number)::uuid
$$;
CREATE TABLE bench.settings AS
SELECT date_trunc('second', now()) - interval '31 days' AS played_until,
       86400.0 / :tasks_a_day AS seconds_between_tasks,
       :slots / 6 AS task_slots,
       :bare_tasks AS bare_tasks;

-- Kept, so that the indexes can be built once at the end.
CREATE TEMP TABLE indexes AS
SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'pods' AND indexname NOT LIKE '%pkey';
SELECT 'DROP INDEX ' || indexname FROM indexes \gexec
ALTER TABLE pods DROP CONSTRAINT pods_pkey;

INSERT INTO clusters (id, name, source, version, apply_enabled)
SELECT bench.id('cluster', c), 'cluster-' || c, 'context', 'v1.34.3', false FROM generate_series(0, 6) c;
INSERT INTO leases (cluster_id, renewed_at) SELECT id, now() + interval '10 years' FROM clusters;
INSERT INTO watches
SELECT id, resource, 'ok', NULL, date_trunc('second', now()) FROM clusters, unnest('{nodes,pods}'::text[]) resource;
INSERT INTO pools (id, cluster_id, provisioner, name)
SELECT bench.id('pool', p), bench.id('cluster', p % 7), 'karpenter', (ARRAY['batch', 'general', 'web'])[p / 7 + 1]
FROM generate_series(0, 20) p;

-- Each pool has a slice for its machines, one for their disks, and one for both. Each cluster has one too.
INSERT INTO slices (id, level, cluster_id, pool_id, attributes, currency)
SELECT bench.id(id || kind, 0), level, cluster_id, id,
       jsonb_build_object('pool', name)
           || CASE WHEN level = 1 THEN jsonb_build_object('instance_type', 'm5.4xlarge', 'kind', kind) ELSE '{}' END,
       'USD'
FROM pools, (VALUES (1, 'compute'), (1, 'disk'), (2, '')) AS slice (level, kind)
UNION ALL
SELECT id, 3, id, NULL, '{"pool": null}', 'USD' FROM clusters;

-- Each slot has one node after another. The slots are staggered, so nodes come and go all day.
CREATE TABLE bench.lives AS
SELECT slot, bench.id('node' || slot || '-', turn) AS id, 'node-' || slot || '-' || turn AS name,
       bench.id('cluster', slot % 7) AS cluster_id,
       bench.id('pool', slot % 7 + CASE WHEN slot < task_slots THEN 0 ELSE 7 + 7 * (slot / 7 % 2) END) AS pool_id,
       slot < task_slots AS runs_tasks, turn, started_at,
       CASE WHEN started_at + length < now() THEN started_at + length END AS ended_at
FROM bench.settings, generate_series(0, :slots - 1) slot,
     LATERAL (SELECT CASE WHEN slot < task_slots THEN interval '1 day' ELSE interval '3 days' END AS length) life,
     generate_series(0, 32) turn,
     date_trunc('second', played_until + length * (turn - (slot * 7919 % 10007) / 10007.0)) started_at
WHERE started_at < now();
CREATE INDEX ON bench.lives (slot, started_at);

INSERT INTO nodes (
    id, cluster_id, pool_id, name, provisioner, from_template, cloud, region, instance_type, cpu_millis, memory_bytes,
    ready, started_at, requested_at, launched_at, registered_at, ready_at, draining_at, removed_at, ended_at,
    changed_at, seconds_to_ready, start_kind, start_cause, billing, derived_version, search
)
SELECT l.id, l.cluster_id, l.pool_id, l.name, m.provisioner, m.from_template, m.cloud, m.region, 'm5.4xlarge',
       16000, 64::bigint << 30, l.ended_at IS NULL, l.started_at, l.started_at, l.started_at, l.started_at,
       l.started_at + interval '40 s', l.ended_at - interval '30 s', l.ended_at - interval '30 s', l.ended_at,
       coalesce(l.ended_at, l.started_at), 40, m.start_kind, m.start_cause, m.billing, m.derived_version, l.name
FROM bench.lives l, jsonb_populate_record(NULL::nodes, :'node') m;
INSERT INTO objects (id, cluster_id, node_id, resource, name, created_at, gone_at, used, body)
SELECT l.id, l.cluster_id, l.id, m.resource, l.name, started_at, ended_at, true, m.body
FROM bench.lives l, jsonb_populate_record(NULL::objects, :'object') m;

-- Every other node is spot, at a price of its own.
INSERT INTO cost_lines (
    cluster_id, node_id, kind, item, starts_at, ends_at, is_live, slice_ids, price_keys, rate, saving, currency, basis,
    source, cpu_millis, memory_bytes, gpus, cpu_rate, memory_rate, gpu_rate
)
SELECT cluster_id, id, kind, '', started_at, ended_at, ended_at IS NULL,
       ARRAY[bench.id(pool_id || kind, 0), bench.id(pool_id::text, 0), cluster_id], '{}', rate, saving, 'USD', 'list',
       'Benchmark', 16000, 64::bigint << 30, 0, for_cpu, rate - for_cpu, for_cpu * 0
FROM bench.lives,
     LATERAL (SELECT CASE WHEN slot % 2 = 0 THEN 0.4 + (slot + turn) % 97 / 1000.0 END AS spot_saving) spot,
     LATERAL (VALUES ('compute', 0.768 - coalesce(spot_saving, 0), spot_saving), ('disk', 0.0109589041, NULL))
         AS line (kind, rate, saving),
     LATERAL (SELECT CASE WHEN kind = 'compute' THEN round(rate * 0.650981280504128998, 18) END AS for_cpu) part;

-- 500 services in 40 namespaces, 3 daemons and 20 DAGs. Each cluster has all of them.
CREATE TABLE bench.workloads AS
SELECT number, namespace, kind, name, namespace || '/' || kind || '/' || name AS workload
FROM (
    SELECT w, 'team-' || w % 40, 'Deployment', 'service-' || w FROM generate_series(0, 499) w
    UNION ALL
    SELECT w, 'kube-system', 'DaemonSet', 'daemon-' || w FROM generate_series(500, 502) w
    UNION ALL
    SELECT w, 'airflow', 'DAG', 'dag-' || w FROM generate_series(503, 522) w
) AS listed (number, namespace, kind, name);
INSERT INTO owners (id, cluster_id, workload, labels)
SELECT bench.id(c.id::text, number), c.id, workload, jsonb_build_object('app', w.name, 'team', namespace)
FROM clusters c, bench.workloads w;
INSERT INTO cost_pod_labels VALUES ('team');

INSERT INTO pods (
    id, cluster_id, namespace, name, workload, owner_id, node_name, object_id, cpu_millis, memory_bytes, is_workload,
    created_at, scheduled_at, ended_at
)
SELECT bench.id(l.name || '-', place), cluster_id, namespace, w.name || '-' || l.name || '-' || place, workload,
       bench.id(cluster_id::text, number), l.name, l.id, 100 + number % 7 * 100, (256 + number % 11 * 300)::bigint << 20,
       place >= 3, bound_at, bound_at, ended_at - interval '20 s'
FROM bench.lives l
CROSS JOIN generate_series(0, CASE WHEN runs_tasks THEN 2 ELSE 27 END) place
JOIN bench.workloads w
    ON number = CASE WHEN place < 3 THEN 500 + place ELSE (hashtext(l.name || place)::bigint & 65535) % 500 END
CROSS JOIN LATERAL (SELECT started_at + (40 + place) * interval '1 s' AS bound_at) binding
ORDER BY bound_at;

-- Plays the tasks up to now, and notes that as a collector would. A task takes ten minutes.
CREATE PROCEDURE bench.play() LANGUAGE sql AS $$
    UPDATE pods SET ended_at = scheduled_at + interval '10 minutes'
    WHERE namespace = 'airflow' AND ended_at IS NULL
      AND coalesce(run_since, scheduled_at) >= (SELECT played_until - interval '10 minutes' FROM bench.settings)
      AND scheduled_at <= now() - interval '10 minutes';

    INSERT INTO pods (
        id, cluster_id, namespace, name, workload, owner_id, node_name, object_id, cpu_millis, memory_bytes,
        is_workload, created_at, scheduled_at, ended_at
    )
    SELECT bench.id('task', task), cluster_id, 'airflow', 'task-' || task,
           CASE WHEN bare_tasks THEN 'airflow/Pod/task-' || task ELSE 'airflow/DAG/dag-' || 503 + task / 7 % 20 END,
           CASE WHEN NOT bare_tasks THEN bench.id(cluster_id::text, 503 + task / 7 % 20) END,
           host.name, host.id, 500 + task % 5 * 200, 2::bigint << 30, true, bound_at, bound_at,
           CASE WHEN bound_at <= now() - interval '10 minutes' THEN bound_at + interval '10 minutes' END
    FROM bench.settings
    CROSS JOIN generate_series(
        ceil(extract(epoch FROM played_until) / seconds_between_tasks)::bigint,
        ceil(extract(epoch FROM date_trunc('second', now())) / seconds_between_tasks)::bigint - 1
    ) task
    CROSS JOIN to_timestamp(floor(task * seconds_between_tasks)) bound_at
    CROSS JOIN LATERAL (
        SELECT id, name, cluster_id FROM bench.lives
        WHERE slot = task % task_slots AND started_at <= bound_at
        ORDER BY started_at DESC LIMIT 1
    ) host;

    INSERT INTO stale_spans (cluster_id, starts_at) SELECT id, played_until FROM clusters, bench.settings;
    UPDATE watches SET state = 'ok', watched_until = date_trunc('second', now());
    UPDATE bench.settings SET played_until = date_trunc('second', now());
$$;
ANALYZE bench.lives, bench.settings;
CALL bench.play();

ALTER TABLE pods ADD PRIMARY KEY (id);
SELECT indexdef FROM indexes \gexec
VACUUM ANALYZE;
-- nodeledger now makes the rollups.
INSERT INTO ledgers (cluster_id) SELECT id FROM clusters;
