-- A workload with one set of labels on its pods. Its id is a hash of the rest.
CREATE TABLE owners (
    id uuid PRIMARY KEY,
    cluster_id uuid NOT NULL,
    -- As namespace/Kind/name, before any of an admin's rules.
    workload text NOT NULL,
    -- Without those that differ by pod, release or run.
    labels jsonb NOT NULL
);

-- A time in which a pod held its node with the same owner and requests.
CREATE TYPE pod_run AS (
    pod_id uuid,
    -- Null if the pod's labels were never recorded.
    owner_id uuid,
    workload text,
    starts_at timestamptz,
    ends_at timestamptz,
    cpu_millis bigint,
    memory_bytes bigint,
    gpus integer,
    gpu_slices integer,
    gpu_parts integer,
    gpu_percent integer,
    claims_devices boolean
);

-- A pod's row has its latest run.
ALTER TABLE pods
    ADD COLUMN owner_id uuid,
    -- When that run began, unless it is the first.
    ADD COLUMN run_since timestamptz,
    ADD COLUMN gpu_parts integer,
    ADD COLUMN gpu_percent integer,
    ADD COLUMN claims_devices boolean NOT NULL DEFAULT false;

CREATE FUNCTION latest_run(pod pods) RETURNS pod_run LANGUAGE sql IMMUTABLE AS $$
    SELECT ROW(
        pod.id, pod.owner_id, pod.workload, coalesce(pod.run_since, pod.scheduled_at), pod.ended_at,
        pod.cpu_millis, pod.memory_bytes, pod.gpus, pod.gpu_slices, pod.gpu_parts,
        pod.gpu_percent, pod.claims_devices
    )::pod_run
$$;

DROP INDEX pods_node_name;
CREATE INDEX pods_node_name
    ON pods (cluster_id, node_name, coalesce(ended_at, 'infinity'), coalesce(run_since, scheduled_at));
CREATE INDEX pods_run_start ON pods (coalesce(run_since, scheduled_at));

-- The runs that a resize or a change of labels has ended.
CREATE TABLE earlier_runs (
    cluster_id uuid NOT NULL,
    node_name text NOT NULL,
    run pod_run NOT NULL
);
CREATE INDEX earlier_runs_node ON earlier_runs (cluster_id, node_name, ((run).ends_at));
CREATE INDEX earlier_runs_pod ON earlier_runs (((run).pod_id));

-- All runs of the pods that ended on one node on one day, once that day is past the retention of
-- pods. They are kept for ever.
CREATE TABLE packed_runs (
    cluster_id uuid NOT NULL,
    node_name text NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz NOT NULL,
    runs pod_run[] NOT NULL
);
CREATE INDEX packed_runs_node ON packed_runs (cluster_id, node_name, ends_at);

-- The runs of the pods that ended before this day are read from packed_runs. pods_summed_until
-- no longer moves, and pod_sums gets no more rows.
ALTER TABLE ledgers ADD COLUMN pods_packed_until timestamptz;
UPDATE ledgers SET pods_packed_until = pods_summed_until;

-- The Node that lists and receipts show for a pod: the last one of that name on which it is known
-- to have stayed. The pods of a machine that is gone can linger for minutes, while another takes
-- its name.
CREATE FUNCTION node_of_pod(cluster uuid, wanted text, scheduled_at timestamptz, ended_at timestamptz)
RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (
            SELECT id FROM objects
            WHERE cluster_id = cluster AND name = wanted AND resource = 'nodes'
              AND created_at > scheduled_at
              AND (ended_at IS NULL OR created_at < ended_at - interval '10 minutes')
            ORDER BY created_at DESC, gone_at DESC, id
            LIMIT 1
        ),
        (SELECT * FROM object_named(cluster, wanted, false, scheduled_at)),
        (
            SELECT id FROM objects
            WHERE cluster_id = cluster AND name = wanted AND resource = 'nodes'
              AND created_at BETWEEN scheduled_at AND ended_at
            ORDER BY created_at, id
            LIMIT 1
        )
    )
$$;

-- The pod labels that costs can be grouped by.
CREATE TABLE cost_pod_labels (key text PRIMARY KEY);

-- An admin's rules that name workloads, by a label's value or by the start of a name.
CREATE TABLE workload_rules (
    place integer PRIMARY KEY,
    kind text NOT NULL,
    label text,
    prefix text,
    CHECK ((label IS NULL) <> (prefix IS NULL))
);

-- The name that the first matching rule gives a workload's pods of one owner, if a rule matches.
CREATE FUNCTION workload_by_rule(workload text, owner uuid) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT split_part(workload, '/', 1) || '/' || kind || '/' || named.name
    FROM workload_rules
    CROSS JOIN LATERAL (
        SELECT CASE
            WHEN label IS NOT NULL THEN (SELECT labels ->> label FROM owners WHERE id = owner)
            WHEN starts_with(split_part(workload, '/', 3), prefix) THEN rtrim(prefix, '-.')
        END AS name
        OFFSET 0
    ) named
    WHERE named.name <> ''
    ORDER BY place
    LIMIT 1
$$;
