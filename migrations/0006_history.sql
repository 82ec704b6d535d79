-- Times at which a resource of a cluster was not watched. The time before its first list has no start.
CREATE TABLE gaps (
    cluster_id uuid NOT NULL REFERENCES clusters,
    resource text NOT NULL,
    starts_at timestamptz,
    ends_at timestamptz NOT NULL,
    PRIMARY KEY (cluster_id, resource, ends_at)
);

-- Kubernetes events, one row for each UID.
CREATE TABLE events (
    id uuid PRIMARY KEY,
    cluster_id uuid NOT NULL REFERENCES clusters,
    at timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    count bigint NOT NULL,
    body jsonb NOT NULL,
    -- The Node or claim that it tells of.
    object_id uuid,
    -- Set if it gives only that object's name, so that object_id goes by name and time.
    target_name text,
    targets_claim boolean NOT NULL,
    -- The object that it is filed under, such as a Pod.
    subject_id uuid,
    -- Whether it tells of a node group that grew.
    scale_up boolean NOT NULL,
    search text NOT NULL
);
CREATE INDEX events_feed ON events (last_at, id);
CREATE INDEX events_cluster ON events (cluster_id, last_at, id);
CREATE INDEX events_object ON events (object_id);
CREATE INDEX events_target ON events (cluster_id, target_name) WHERE target_name IS NOT NULL;
CREATE INDEX events_subject ON events (subject_id);
CREATE INDEX events_scale_up ON events (cluster_id, last_at) WHERE scale_up;
CREATE INDEX events_search ON events USING gin (search gin_trgm_ops);

-- The events on which a node's causes rest. They are kept for ever.
CREATE TABLE citations (
    node_id uuid NOT NULL REFERENCES nodes ON DELETE CASCADE,
    event_id uuid NOT NULL,
    PRIMARY KEY (node_id, event_id)
);
CREATE INDEX citations_event ON citations (event_id);

CREATE TABLE replacements (
    old_id uuid PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    new_id uuid NOT NULL REFERENCES nodes ON DELETE CASCADE
);
CREATE INDEX replacements_new ON replacements (new_id);

-- Capacity that was asked for and did not come: a node's launch, or a node group's growth.
CREATE TABLE failures (
    id uuid PRIMARY KEY,
    cluster_id uuid NOT NULL REFERENCES clusters,
    node_id uuid REFERENCES nodes ON DELETE CASCADE,
    at timestamptz NOT NULL,
    kind text NOT NULL,
    pool text,
    instance_type text,
    zone text,
    capacity_type text,
    message text NOT NULL,
    -- Whether the autoscaler is still backing off.
    ongoing boolean NOT NULL
);
CREATE INDEX failures_time ON failures (at, id);
CREATE INDEX failures_node ON failures (node_id);
CREATE INDEX failures_ongoing ON failures (cluster_id) WHERE ongoing;

CREATE TABLE pods (
    id uuid PRIMARY KEY,
    cluster_id uuid NOT NULL REFERENCES clusters,
    namespace text NOT NULL,
    name text NOT NULL,
    owner_kind text,
    owner_name text,
    -- As namespace/Kind/name.
    workload text NOT NULL,
    node_name text,
    -- The Node that had that name at the time.
    object_id uuid,
    cpu_millis bigint,
    memory_bytes bigint,
    gpus integer,
    -- False for the pods that every node gets.
    is_workload boolean NOT NULL,
    do_not_disrupt text,
    disruption text,
    provisioned text,
    created_at timestamptz NOT NULL,
    scheduled_at timestamptz,
    ended_at timestamptz
);
CREATE INDEX pods_present ON pods (cluster_id) WHERE ended_at IS NULL;
CREATE INDEX pods_node_name ON pods (cluster_id, node_name);
CREATE INDEX pods_ended ON pods (ended_at);
CREATE INDEX pods_object ON pods (object_id, coalesce(ended_at, 'infinity'));
CREATE INDEX pods_name ON pods (name text_pattern_ops);
CREATE INDEX pods_created ON pods (created_at, id);

-- The object that a name meant at an instant: the one that had it then, else the nearest in time.
-- A kubelet reports before its Node exists, and controllers after it is gone. Claims' names are random.
CREATE FUNCTION object_named(cluster uuid, wanted text, is_claim boolean, instant timestamptz) RETURNS SETOF uuid
LANGUAGE sql STABLE AS $$
    SELECT id FROM objects
    WHERE cluster_id = cluster AND name = wanted AND resource <> 'instances' AND (resource <> 'nodes') = is_claim
      AND (is_claim OR created_at <= instant + interval '2 minutes'
                       AND (gone_at IS NULL OR gone_at >= instant - interval '10 minutes'))
    ORDER BY greatest(created_at - instant, instant - gone_at, interval '0'), created_at DESC, gone_at DESC, id
    LIMIT 1
$$;

-- Whether a cluster's pods were watched without a break from `since` to `until`, or to now if that is null.
CREATE FUNCTION pods_watched(cluster uuid, since timestamptz, until timestamptz) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT since IS NOT NULL
       AND EXISTS (SELECT FROM watches WHERE cluster_id = cluster AND resource = 'pods' AND (state = 'ok' OR watched_until >= until))
       AND NOT EXISTS (
           SELECT FROM gaps WHERE cluster_id = cluster AND resource = 'pods' AND ends_at > since AND coalesce(starts_at < until, true))
$$;

-- Whether no pod but daemons' has run on a node. Null if that is not known, or it is too new to say.
CREATE FUNCTION never_used(n nodes) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT CASE
        WHEN bool_or(used) THEN false
        WHEN n.registered_at IS NULL AND n.ended_at IS NOT NULL AND n.billing IS NOT NULL THEN true
        WHEN (n.ended_at IS NOT NULL OR n.ready_at < now() - interval '2 minutes')
             AND pods_watched(n.cluster_id, min(created_at), n.ended_at) THEN true
    END FROM objects WHERE node_id = n.id AND resource = 'nodes'
$$;
