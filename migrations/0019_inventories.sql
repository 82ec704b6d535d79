ALTER TABLE instance_types
    ADD COLUMN gpu_model text,
    ADD COLUMN local_ssd_gib bigint;

-- The tiers that a managed cluster has been seen in. Each holds until the next one's `since`.
CREATE TABLE cluster_tiers (
    cluster_id uuid NOT NULL REFERENCES clusters ON DELETE CASCADE,
    -- When an inventory first found it. The clouds do not say when a tier began.
    since timestamptz NOT NULL,
    tier text NOT NULL,
    PRIMARY KEY (cluster_id, since)
);
