-- How far each cluster's costs have been split among its pods and summed ahead. Whoever writes the
-- cluster's pod_rollups or churn_rollups locks its row.
CREATE TABLE allocations (
    cluster_id uuid PRIMARY KEY REFERENCES clusters ON DELETE CASCADE,
    -- Null if all of its rollups must be made anew.
    allocated_until timestamptz,
    -- The version of the rollups' bodies.
    format integer NOT NULL DEFAULT 0,
    worked_at timestamptz NOT NULL DEFAULT '-infinity'
);

-- The times for which those rollups may be out of date. It has no key and its rows may overlap, so
-- that adding one never makes a collector wait.
CREATE TABLE stale_spans (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    cluster_id uuid NOT NULL,
    starts_at timestamptz NOT NULL,
    -- Null if the span has no end.
    ends_at timestamptz
);
CREATE INDEX stale_spans_cluster ON stale_spans (cluster_id);

-- What pods paid in one week, day or hour. Hours are kept for 35 days. They can be rebuilt.
CREATE TABLE pod_rollups (
    cluster_id uuid NOT NULL,
    -- By namespace, by workload, by owner, or piece by piece.
    detail text NOT NULL,
    period text NOT NULL,
    bucket timestamptz NOT NULL,
    -- Empty in the one row that has all namespaces, and in the row for what no pod pays.
    namespace text NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (cluster_id, detail, period, bucket, namespace)
);

-- The churn of the nodes that started on one day and ended on another. They can be rebuilt.
CREATE TABLE churn_rollups (
    cluster_id uuid NOT NULL,
    ended_on timestamptz NOT NULL,
    started_on timestamptz NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (cluster_id, ended_on, started_on)
);

-- Finds the nodes that those do not answer for.
CREATE INDEX nodes_lifetime ON nodes (cluster_id, coalesce(ended_at, 'infinity'), started_at);
