CREATE TABLE cloud_accounts (
    id uuid PRIMARY KEY,
    name text NOT NULL CONSTRAINT cloud_accounts_name UNIQUE,
    cloud text NOT NULL,
    scope text,
    regions text[] NOT NULL,
    role_arn text,
    -- Encrypted.
    credentials bytea,
    created_at timestamptz NOT NULL DEFAULT date_trunc('second', now())
);

-- Where a cluster's instances were found, and when they were last listed.
CREATE TABLE account_clusters (
    account_id uuid NOT NULL REFERENCES cloud_accounts ON DELETE CASCADE,
    -- Empty for a cloud that is listed whole.
    region text NOT NULL,
    cluster_id uuid NOT NULL REFERENCES clusters ON DELETE CASCADE,
    -- The cloud's name for the cluster.
    name text,
    listed_at timestamptz NOT NULL,
    PRIMARY KEY (account_id, region, cluster_id)
);

CREATE TABLE bills (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    delivery text,
    -- Both are set once the whole file has been read. Until then it does not count.
    format text,
    digest bytea,
    rows bigint NOT NULL DEFAULT 0,
    bytes_read bigint NOT NULL DEFAULT 0,
    bytes_total bigint,
    -- Whether what is derived from its charges must be worked out again.
    is_stale boolean NOT NULL DEFAULT true,
    starts_at timestamptz,
    last_at timestamptz,
    invoiced jsonb NOT NULL DEFAULT '[]',
    amortised jsonb NOT NULL DEFAULT '[]',
    matched jsonb NOT NULL DEFAULT '[]',
    imported_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT date_trunc('second', now()),
    touched_at timestamptz NOT NULL DEFAULT now()
);

-- Bills whose nodes have changed. It has no key, so that adding a row never waits for a bill that is being matched.
CREATE TABLE bill_rechecks (bill_id uuid NOT NULL);

-- A bill's rows. Those of machines keep their time; the others are summed by day and service.
CREATE TABLE charges (
    bill_id uuid NOT NULL REFERENCES bills ON DELETE CASCADE,
    provider text NOT NULL,
    account text NOT NULL,
    period timestamptz NOT NULL,
    starts_at timestamptz NOT NULL,
    service text NOT NULL,
    instance text,
    currency text NOT NULL,
    invoiced numeric NOT NULL,
    amortised numeric NOT NULL
);
CREATE INDEX charges_scope ON charges (provider, account, period);
CREATE INDEX charges_bill ON charges (bill_id);
CREATE INDEX charges_instance ON charges (instance) WHERE instance IS NOT NULL;

-- Derived: the charges that matched a node, summed as the rollups are.
CREATE TABLE billed (
    bill_id uuid NOT NULL REFERENCES bills ON DELETE CASCADE,
    slice_id uuid NOT NULL,
    is_daily boolean NOT NULL,
    bucket timestamptz NOT NULL,
    currency text NOT NULL,
    amount numeric NOT NULL
);
CREATE INDEX billed_slice ON billed (slice_id, is_daily, bucket);
CREATE INDEX billed_bill ON billed (bill_id);

-- Derived: the others.
CREATE TABLE unmatched (
    bill_id uuid NOT NULL REFERENCES bills ON DELETE CASCADE,
    service text NOT NULL,
    instance text,
    currency text NOT NULL,
    amount numeric NOT NULL
);
CREATE INDEX unmatched_bill ON unmatched (bill_id);
CREATE INDEX unmatched_instance ON unmatched (instance) WHERE instance IS NOT NULL;

CREATE INDEX nodes_instance ON nodes (lower(instance_id) text_pattern_ops);

-- The node that a machine's charge belongs to. Google uses names again, so the nearest in time wins.
CREATE FUNCTION node_charged(instance text, instant timestamptz) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT id FROM nodes WHERE lower(instance_id) = instance AND billing IS NOT NULL
      AND (cloud <> 'gcp' OR instant BETWEEN started_at - interval '31 days' AND coalesce(ended_at, 'infinity') + interval '1 day')
    ORDER BY greatest(started_at - instant - interval '1 hour', instant - ended_at, interval '0'), started_at DESC LIMIT 1
$$;
