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
    component text NOT NULL,
    unit text NOT NULL,
    instance_type text NOT NULL,
    -- The component and type as they are matched.
    key text NOT NULL,
    os text NOT NULL,
    capacity_type text NOT NULL,
    rate numeric(20, 10) NOT NULL CHECK (rate > 0),
    currency text NOT NULL,
    monthly_cap numeric(20, 10),
    estimate boolean NOT NULL,
    valid_from timestamptz NOT NULL,
    valid_to timestamptz
);
CREATE INDEX prices_key ON prices (key, valid_from);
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
    list text NOT NULL,
    PRIMARY KEY (cloud, region, list)
);
