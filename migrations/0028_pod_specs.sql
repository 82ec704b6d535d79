-- What the live pods of a cluster need of their nodes, once for each distinct spec. The id is a
-- hash of the rest. A row goes when its last pod ends.
CREATE TABLE pod_specs (
    id uuid PRIMARY KEY,
    cluster_id uuid NOT NULL REFERENCES clusters ON DELETE CASCADE,
    body jsonb NOT NULL
);
CREATE INDEX pod_specs_cluster ON pod_specs (cluster_id);

-- These columns mean something only until a pod ends.
ALTER TABLE pods
    -- Null until a pod that an earlier release stored is listed again.
    ADD COLUMN spec_id uuid,
    -- The labels that its owner lacks, such as pod-template-hash. Null if there are none.
    ADD COLUMN own_labels jsonb,
    -- The names of its PersistentVolumeClaims. Null if there are none.
    ADD COLUMN volume_claims jsonb,
    ADD COLUMN is_terminating boolean NOT NULL DEFAULT false,
    ADD COLUMN is_unready boolean NOT NULL DEFAULT false,
    ADD COLUMN is_unschedulable boolean NOT NULL DEFAULT false;
CREATE INDEX pods_spec ON pods (spec_id) WHERE spec_id IS NOT NULL AND ended_at IS NULL;

-- The objects that bear on where pods run, such as DaemonSets and volumes, while they exist.
CREATE TABLE cluster_objects (
    id uuid PRIMARY KEY,
    cluster_id uuid NOT NULL REFERENCES clusters ON DELETE CASCADE,
    resource text NOT NULL,
    -- As namespace/name, or the name alone.
    path text NOT NULL,
    body jsonb NOT NULL
);
CREATE INDEX cluster_objects_resource ON cluster_objects (cluster_id, resource);

-- Whether Karpenter's Deployment turns on the feature gate SpotToSpotConsolidation.
ALTER TABLE installs ADD COLUMN consolidates_spot boolean NOT NULL DEFAULT false;
