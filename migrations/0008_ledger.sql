-- A user's discounts, and rates by core, GiB and GPU.
CREATE TABLE price_rules (
    id uuid PRIMARY KEY,
    -- With neither, it is for the nodes that are in no cloud.
    cloud text,
    cluster_id uuid REFERENCES clusters,
    discount_percent numeric,
    per_core numeric(20, 10),
    per_gib numeric(20, 10),
    per_gpu numeric(20, 10),
    currency text,
    valid_from timestamptz NOT NULL,
    valid_to timestamptz,
    created_by text NOT NULL
);

-- The node labels that costs can be grouped by.
CREATE TABLE cost_labels (key text PRIMARY KEY);

CREATE TABLE cluster_versions (
    cluster_id uuid NOT NULL REFERENCES clusters ON DELETE CASCADE,
    since timestamptz NOT NULL,
    version text NOT NULL,
    PRIMARY KEY (cluster_id, since)
);

-- A cluster's row is locked by whoever changes its cost lines or rollups.
CREATE TABLE ledgers (
    cluster_id uuid PRIMARY KEY REFERENCES clusters ON DELETE CASCADE,
    -- The rollups hold exactly the cost from before this hour.
    rolled_until timestamptz NOT NULL DEFAULT '-infinity',
    fees_stale boolean NOT NULL DEFAULT true,
    -- Before this day, its pod runs are read from pod_sums.
    pods_summed_until timestamptz
);

-- One combination of what costs can be grouped by. Its id is a hash of the rest.
CREATE TABLE slices (
    id uuid PRIMARY KEY,
    -- 1 has every attribute, 2 only the pool, and 3 none.
    level integer NOT NULL,
    cluster_id uuid NOT NULL,
    pool_id uuid,
    -- By the names of the dimensions, all but the cluster's.
    attributes jsonb NOT NULL,
    -- Null for time without a price.
    currency text
);
CREATE INDEX slices_level ON slices (level);

-- Derived from nodes.billing, cluster_versions and prices. It has no key into nodes: when a node is derived again,
-- its old lines are needed to take them out of the rollups.
CREATE TABLE cost_lines (
    cluster_id uuid NOT NULL,
    -- Null for a cluster's fee.
    node_id uuid,
    kind text NOT NULL,
    item text NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz,
    -- If so, it counts only up to its cluster's watched_until.
    is_live boolean NOT NULL,
    -- Its slice on each level.
    slice_ids uuid[] NOT NULL,
    price_keys text[] NOT NULL,
    rate numeric(20, 10),
    -- For spot, how far the rate lies below the on-demand rate.
    saving numeric(20, 10),
    currency text,
    basis text,
    source text,
    price_from timestamptz,
    unpriced_reason text,
    CHECK ((rate IS NULL) = (unpriced_reason IS NOT NULL))
);
CREATE INDEX cost_lines_node ON cost_lines (node_id, kind, starts_at);
CREATE INDEX cost_lines_end ON cost_lines (cluster_id, coalesce(ends_at, 'infinity'));
CREATE INDEX cost_lines_time ON cost_lines USING gist (tstzrange(starts_at, ends_at));
CREATE INDEX cost_lines_keys ON cost_lines USING gin (price_keys);

-- Sums of cost lines: daily for ever, hourly for 35 days. They can be rebuilt.
CREATE TABLE rollups (
    slice_id uuid NOT NULL,
    is_daily boolean NOT NULL,
    bucket timestamptz NOT NULL,
    rate_seconds numeric NOT NULL,
    saved_rate_seconds numeric NOT NULL,
    node_seconds bigint NOT NULL,
    -- Of disks, fees and minimums.
    extra_seconds bigint NOT NULL,
    PRIMARY KEY (slice_id, is_daily, bucket)
) WITH (fillfactor = 80); -- A day's row is updated every hour, and should stay on its page.

-- Nodes whose cost lines are older than a change of prices.
CREATE TABLE reprice_queue (
    node_id uuid PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    live boolean NOT NULL
);
CREATE INDEX reprice_queue_order ON reprice_queue (live);

-- The compute line in force at an instant; the first one, if the node came later.
CREATE FUNCTION compute_line_at(node uuid, instant timestamptz) RETURNS SETOF cost_lines LANGUAGE sql STABLE AS $$
    SELECT * FROM cost_lines WHERE node_id = node AND kind = 'compute'
    ORDER BY CASE WHEN starts_at <= instant THEN starts_at END DESC NULLS LAST, starts_at LIMIT 1
$$;

-- Cost lines cut off at the last instant at which their node is known to have existed.
CREATE VIEW accrued_lines AS
SELECT l.*, until.accrued_to, extract(epoch FROM until.accrued_to - l.starts_at)::bigint AS seconds
FROM cost_lines l
LEFT JOIN watches w ON w.cluster_id = l.cluster_id AND w.resource = 'nodes'
CROSS JOIN LATERAL (
    SELECT greatest(l.starts_at, CASE WHEN NOT l.is_live THEN l.ends_at
                                      WHEN w.watched_until IS NOT NULL THEN least(l.ends_at, w.watched_until) END) AS accrued_to
) until;
