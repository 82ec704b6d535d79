-- What the planner needs to know about instance types, besides their vCPUs and memory.
ALTER TABLE instance_types
    ADD COLUMN max_pods integer,
    ADD COLUMN instance_store_gb bigint;

-- The zones in which an account can launch each type. AWS names zones differently for each account.
CREATE TABLE type_offerings (
    account_id uuid NOT NULL REFERENCES cloud_accounts ON DELETE CASCADE,
    region text NOT NULL,
    cloud text NOT NULL,
    type_key text NOT NULL,
    zones text[] NOT NULL,
    PRIMARY KEY (account_id, region, type_key)
);

CREATE INDEX type_offerings_by_type ON type_offerings (cloud, type_key);
