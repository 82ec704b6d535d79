CREATE TABLE clusters (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    source text NOT NULL,
    -- The kubeconfig context, for a cluster that a flag named.
    context text,
    -- Encrypted; only for a cluster that was added over HTTP.
    kubeconfig bytea,
    -- The UID of kube-system, bound at first contact.
    uid text UNIQUE,
    -- Another UID that the same address gave later. Collection waits for an admin.
    changed_uid text,
    version text,
    -- Why the cluster cannot be watched, and since when.
    problem text,
    problem_since timestamptz,
    apply_enabled boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT date_trunc('second', now()),
    first_contact_at timestamptz,
    archived_at timestamptz
);
CREATE UNIQUE INDEX clusters_name ON clusters (name) WHERE archived_at IS NULL;

-- Which process collects a cluster. Every write checks the epoch, which each takeover raises.
CREATE TABLE leases (
    cluster_id uuid PRIMARY KEY REFERENCES clusters,
    -- The key of an advisory lock that the holder keeps while it lives.
    holder bigint,
    epoch bigint NOT NULL DEFAULT 0,
    renewed_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE watches (
    cluster_id uuid NOT NULL REFERENCES clusters,
    resource text NOT NULL,
    state text NOT NULL,
    detail text,
    -- The last instant at which the stored objects are known to have been complete.
    watched_until timestamptz,
    PRIMARY KEY (cluster_id, resource)
);

CREATE TABLE pools (
    id uuid PRIMARY KEY,
    cluster_id uuid NOT NULL REFERENCES clusters,
    provisioner text NOT NULL,
    name text NOT NULL,
    -- The resource and UID of the object that declares the pool, while one does.
    declared_by text,
    declared_uid text,
    -- What that object has said: its fixed size, and when that fell or the object was deleted.
    replicas bigint,
    shrunk_at timestamptz[] NOT NULL DEFAULT '{}',
    deleted_at timestamptz[] NOT NULL DEFAULT '{}',
    -- The bounds of its size, and the cloud account that gave them.
    min_nodes bigint,
    max_nodes bigint,
    bounded_by uuid,
    UNIQUE (cluster_id, provisioner, name)
);
CREATE INDEX pools_name ON pools (name, id);
