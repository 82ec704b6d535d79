-- An imported file, or a feed of one cloud.
CREATE TABLE price_sources (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    -- Null for a feed.
    imported_by text,
    prices bigint NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX price_sources_feed ON price_sources (name) WHERE imported_by IS NULL;

-- A step function: a row holds until one of the same or a higher rank starts.
CREATE TABLE prices (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source_id uuid NOT NULL REFERENCES price_sources ON DELETE CASCADE,
    kind text NOT NULL,
    cloud text NOT NULL,
    -- '*' is any region.
    region text NOT NULL,
    zone text,
    component text NOT NULL DEFAULT 'instance',
    unit text NOT NULL DEFAULT 'hour',
    instance_type text NOT NULL,
    -- The type as it is matched: lower case, with underscores for spaces.
    type_key text NOT NULL,
    os text NOT NULL,
    capacity_type text NOT NULL,
    rate numeric(20, 10) NOT NULL CHECK (rate > 0),
    currency text NOT NULL,
    valid_from timestamptz NOT NULL,
    valid_to timestamptz
);
CREATE INDEX prices_type ON prices (type_key, cloud);
CREATE INDEX prices_source ON prices (source_id, region);

CREATE TABLE instance_types (
    cloud text NOT NULL,
    type_key text NOT NULL,
    name text NOT NULL,
    vcpus numeric,
    memory_mib bigint,
    arch text,
    gpus integer,
    PRIMARY KEY (cloud, type_key)
);

-- Where nodes have run, and so which price lists are worth fetching.
CREATE TABLE markets (
    cloud text NOT NULL,
    region text NOT NULL,
    os text NOT NULL,
    PRIMARY KEY (cloud, region, os)
);

-- Derived from nodes.billing and prices. An open line runs to its cluster's watched_until.
CREATE TABLE cost_lines (
    node_id uuid NOT NULL REFERENCES nodes ON DELETE CASCADE,
    kind text NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz,
    type_key text,
    rate numeric(20, 10),
    currency text,
    basis text,
    source text,
    price_from timestamptz,
    unpriced_reason text,
    PRIMARY KEY (node_id, kind, starts_at),
    CHECK ((rate IS NULL) = (unpriced_reason IS NOT NULL))
);
CREATE INDEX cost_lines_type ON cost_lines (type_key);
CREATE INDEX cost_lines_end ON cost_lines (ends_at);

-- Nodes whose cost lines are older than a change of prices.
CREATE TABLE reprice_queue (
    node_id uuid PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    live boolean NOT NULL
);
CREATE INDEX reprice_queue_order ON reprice_queue (live);

-- The compute line in force at an instant; the first one, if the node came later.
CREATE FUNCTION compute_line_at(node uuid, instant timestamptz) RETURNS SETOF cost_lines
LANGUAGE sql STABLE AS $$
    SELECT * FROM cost_lines
    WHERE node_id = node AND kind = 'compute'
    ORDER BY CASE WHEN starts_at <= instant THEN starts_at END DESC NULLS LAST, starts_at
    LIMIT 1
$$;

-- Cost lines cut off at the last instant at which their node is known to have existed.
CREATE VIEW accrued_lines AS
SELECT l.*, n.cluster_id, n.pool_id, until.accrued_to,
       extract(epoch FROM until.accrued_to - l.starts_at)::bigint AS seconds
FROM cost_lines l
JOIN nodes n ON n.id = l.node_id
LEFT JOIN watches w ON w.cluster_id = n.cluster_id AND w.resource = 'nodes'
CROSS JOIN LATERAL (
    SELECT greatest(l.starts_at, CASE
        WHEN n.ended_at IS NOT NULL THEN l.ends_at
        WHEN w.watched_until IS NOT NULL THEN least(l.ends_at, w.watched_until)
    END) AS accrued_to
) until;
