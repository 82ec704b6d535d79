-- A cluster's fixed fee by the hour. Without a name it is for the control plane.
ALTER TABLE price_rules
    ADD COLUMN per_cluster numeric(20, 10),
    ADD COLUMN fee_name text;

-- The rows of an imported file that nothing can use. Null for a feed, and where that was not recorded.
ALTER TABLE price_sources ADD COLUMN unusable_rows jsonb;

-- How many prices of one import a later one has given again, for the same thing and start.
CREATE TABLE price_replacements (
    earlier_id uuid NOT NULL REFERENCES price_sources ON DELETE CASCADE,
    later_id uuid NOT NULL REFERENCES price_sources ON DELETE CASCADE,
    prices bigint NOT NULL,
    PRIMARY KEY (earlier_id, later_id)
);

DROP INDEX prices_key;
CREATE INDEX prices_key ON prices (key, region, valid_from);

-- The number of the latest change of prices. Whoever makes one locks this row, so changes commit in that order.
CREATE TABLE price_clock (
    is_only boolean PRIMARY KEY DEFAULT true CHECK (is_only),
    number bigint NOT NULL
);

-- What each change bears on, until every cluster has queued its nodes for it. A null is any.
CREATE TABLE price_changes (
    number bigint NOT NULL,
    cluster_id uuid,
    key text,
    region text,
    -- Costs before this instant stay as they are.
    since timestamptz NOT NULL
);
CREATE INDEX price_changes_number ON price_changes (number);

-- The last change for which a cluster has queued its nodes.
CREATE TABLE price_marks (
    cluster_id uuid PRIMARY KEY REFERENCES clusters ON DELETE CASCADE,
    number bigint NOT NULL
);

-- Nodes whose cost lines are older than a change of prices. It has no key into nodes, and a node may stand in it
-- twice, so that adding a row never makes a collector wait. The upgrade prices every node again, so no row is lost.
DROP TABLE reprice_queue;
CREATE TABLE reprice_queue (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    cluster_id uuid NOT NULL,
    node_id uuid NOT NULL,
    is_live boolean NOT NULL,
    since timestamptz NOT NULL,
    -- Other processes leave it alone until then.
    taken_until timestamptz NOT NULL DEFAULT '-infinity'
);
CREATE INDEX reprice_queue_order ON reprice_queue (is_live, cluster_id);
CREATE INDEX reprice_queue_node ON reprice_queue (node_id);

-- Whether a node has told the cloud and region on which the cluster's fees depend.
ALTER TABLE ledgers ADD COLUMN knows_region boolean NOT NULL DEFAULT false;
UPDATE ledgers SET fees_stale = true;

-- These feeds have more prices to give than they were read for.
UPDATE jobs SET run_at = now() WHERE kind IN ('azure-prices', 'gcp-prices');

-- Where GPUs are divided by MIG under names of their own: all of them, whole cards too, in sevenths of a card.
ALTER TABLE nodes ADD COLUMN gpu_slices integer;
ALTER TABLE pods ADD COLUMN gpu_slices integer;
