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

-- What the last run of a job had to leave out, each as a sentence.
ALTER TABLE jobs ADD COLUMN warnings text[] NOT NULL DEFAULT '{}';

-- How far the spot prices of each type have been fetched.
CREATE TABLE spot_history_marks (
    source_id uuid NOT NULL REFERENCES price_sources ON DELETE CASCADE,
    region text NOT NULL,
    instance_type text NOT NULL,
    fetched_until timestamptz NOT NULL,
    PRIMARY KEY (source_id, region, instance_type)
);

-- A type's stored history is whole up to its latest price, since all its zones were always fetched together.
INSERT INTO spot_history_marks
SELECT p.source_id, p.region, p.instance_type, max(p.valid_from)
FROM prices p JOIN price_sources s ON s.id = p.source_id
WHERE s.name = 'AWS spot price history' AND s.imported_by IS NULL
GROUP BY 1, 2, 3;

-- From when the next inventory of a region asks for the activities of groups.
CREATE TABLE activity_marks (
    account_id uuid NOT NULL REFERENCES cloud_accounts ON DELETE CASCADE,
    -- Empty for a cloud that is listed whole.
    region text NOT NULL,
    since timestamptz NOT NULL,
    PRIMARY KEY (account_id, region)
);
