-- The Deployments of software that has advisories.
CREATE TABLE installs (
    cluster_id uuid NOT NULL REFERENCES clusters ON DELETE CASCADE,
    uid text NOT NULL,
    component text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    version text,
    PRIMARY KEY (cluster_id, uid)
);

-- Versions that users gave in the place of the detected ones.
CREATE TABLE corrected_versions (
    cluster_id uuid NOT NULL REFERENCES clusters ON DELETE CASCADE,
    component text NOT NULL,
    version text NOT NULL,
    PRIMARY KEY (cluster_id, component)
);

CREATE TABLE dismissals (
    cluster_id uuid NOT NULL REFERENCES clusters ON DELETE CASCADE,
    -- The component and the rule's id, with a slash between them.
    advisory text NOT NULL,
    reason text NOT NULL,
    dismissed_by text NOT NULL,
    dismissed_at timestamptz NOT NULL DEFAULT date_trunc('second', now()),
    PRIMARY KEY (cluster_id, advisory)
);
