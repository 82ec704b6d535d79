CREATE EXTENSION IF NOT EXISTS pg_trgm;

-- What was seen of one Node, NodeClaim, Machine or cloud instance. `nodes` is derived from these rows.
CREATE TABLE objects (
    id uuid PRIMARY KEY,
    cluster_id uuid NOT NULL REFERENCES clusters,
    node_id uuid NOT NULL,
    resource text NOT NULL,
    name text NOT NULL,
    -- In lower case.
    provider_id text,
    -- The claim that owns this Node.
    claim_id uuid,
    created_at timestamptz NOT NULL,
    gone_at timestamptz,
    -- Whether a pod other than a daemon's was seen on this Node.
    used boolean NOT NULL,
    -- The size that Fargate bills for its pod.
    provisioned text,
    body jsonb NOT NULL
);
CREATE INDEX objects_node ON objects (node_id);
CREATE INDEX objects_name ON objects (cluster_id, name);
CREATE INDEX objects_provider_id ON objects (cluster_id, provider_id);
CREATE INDEX objects_created ON objects (cluster_id, created_at);
CREATE INDEX objects_claim ON objects (claim_id) WHERE claim_id IS NOT NULL;
CREATE INDEX objects_present ON objects (cluster_id, resource) WHERE gone_at IS NULL;

-- One machine's life. Its id is that of its first object: the claim, if there is one.
CREATE TABLE nodes (
    id uuid PRIMARY KEY,
    cluster_id uuid NOT NULL REFERENCES clusters,
    pool_id uuid REFERENCES pools,
    name text NOT NULL,
    claim_name text,
    provisioner text,
    role text,
    -- The columns that a template gave.
    from_template text[] NOT NULL,
    cloud text,
    region text,
    zone text,
    instance_type text,
    instance_id text,
    capacity_type text,
    os text,
    arch text,
    gpus integer,
    cpu_millis bigint,
    memory_bytes bigint,
    -- The GPUs that pods can ask for, which time-slicing multiplies.
    gpu_slots integer,
    allocatable jsonb,
    kubelet_version text,
    image text,
    ready boolean NOT NULL,
    started_at timestamptz NOT NULL,
    requested_at timestamptz,
    launched_at timestamptz,
    registered_at timestamptz,
    ready_at timestamptz,
    draining_at timestamptz,
    ended_at timestamptz,
    -- When it was last seen, if it went while nobody was watching.
    ended_after timestamptz,
    -- Its end, else its start.
    changed_at timestamptz NOT NULL,
    seconds_to_ready bigint,
    start_kind text NOT NULL,
    start_cause jsonb NOT NULL,
    end_kind text,
    end_cause jsonb,
    -- For pairing replacements: the end kind that it was launched to make up for, or was replaced for, and when.
    launched_for text,
    removed_for text,
    removed_at timestamptz,
    -- What is wrong with a live node, and from when on that counts.
    trouble text,
    trouble_at timestamptz,
    -- What it is billed as, and when: the input of its cost lines.
    billing jsonb,
    -- Its names, instance id and type, in lower case.
    search text NOT NULL
);
CREATE INDEX nodes_started ON nodes (started_at, id);
CREATE INDEX nodes_live ON nodes (started_at, id) WHERE ended_at IS NULL;
CREATE INDEX nodes_ended ON nodes (ended_at);
CREATE INDEX nodes_cluster ON nodes (cluster_id, started_at, id);
CREATE INDEX nodes_cluster_live ON nodes (cluster_id) WHERE ended_at IS NULL;
CREATE INDEX nodes_pool ON nodes (pool_id, started_at, id);
CREATE INDEX nodes_pool_live ON nodes (pool_id) WHERE ended_at IS NULL;
CREATE INDEX nodes_search ON nodes USING gin (search gin_trgm_ops);
CREATE INDEX nodes_changed ON nodes (changed_at, id);
CREATE INDEX nodes_launched_for ON nodes (cluster_id, ready_at) WHERE launched_for IS NOT NULL;
CREATE INDEX nodes_removed_for ON nodes (cluster_id, removed_at) WHERE removed_for IS NOT NULL;
CREATE INDEX nodes_trouble ON nodes (trouble, started_at, id) WHERE trouble IS NOT NULL;
-- The first page's time to ready is read from this alone.
CREATE INDEX nodes_ready ON nodes (started_at, seconds_to_ready) WHERE seconds_to_ready IS NOT NULL;
