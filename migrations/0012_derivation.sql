ALTER TABLE nodes
    -- The version of the rules that derived the row. Null is older than any.
    ADD COLUMN derived_version integer,
    -- For pairing replacements: when Karpenter chose it for a disruption.
    ADD COLUMN disrupted_at timestamptz;
CREATE INDEX nodes_derived ON nodes (cluster_id, coalesce(derived_version, 0), started_at);
CREATE INDEX nodes_unexplained ON nodes (cluster_id, requested_at) WHERE start_kind = 'unknown';

-- The DaemonSets that started a pod on this Node as it joined. Null if no pod of that time was seen.
ALTER TABLE objects ADD COLUMN daemons text[];

-- The pods on which a node's start cause rests. They are kept for ever.
CREATE TABLE pod_citations (
    node_id uuid NOT NULL REFERENCES nodes ON DELETE CASCADE,
    pod_id uuid NOT NULL,
    PRIMARY KEY (node_id, pod_id)
);
CREATE INDEX pod_citations_pod ON pod_citations (pod_id);

-- The status ConfigMap that told of a back-off. A cluster can have several autoscalers.
ALTER TABLE failures ADD COLUMN status_id uuid;

-- How many rows a job has yet to work through, if it counts them.
ALTER TABLE jobs ADD COLUMN remaining bigint;
