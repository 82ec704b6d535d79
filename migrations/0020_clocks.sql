ALTER TABLE clusters
    -- The clocks that disagree with the one by which its times are recorded.
    ADD COLUMN clock_differences jsonb NOT NULL DEFAULT '[]',
    -- When its resource versions were last seen to go back.
    ADD COLUMN restored_at timestamptz;

-- The highest resourceVersion that was stored, and when it was seen. Each resource can have an etcd of its own.
ALTER TABLE watches
    ADD COLUMN version bigint NOT NULL DEFAULT 0,
    ADD COLUMN version_seen_at timestamptz;

ALTER TABLE nodes
    ADD COLUMN stops jsonb NOT NULL DEFAULT '[]',
    ADD COLUMN corrected_times jsonb NOT NULL DEFAULT '[]',
    -- The cloud's instance that it is, and the time for which its cluster would pay if no other had that instance.
    ADD COLUMN machine text,
    ADD COLUMN tenure_from timestamptz,
    ADD COLUMN tenure_to timestamptz,
    -- The node of another cluster that pays for it, and until when. No key, since that row is replaced when it is derived.
    ADD COLUMN paid_by uuid,
    ADD COLUMN paid_by_until timestamptz;
CREATE INDEX nodes_machine ON nodes (machine) WHERE machine IS NOT NULL;

-- The node that a machine's charge is for: the nearest in time, and of two at once the one that pays.
-- Google Cloud's machines are known by name, and a name can be used again.
CREATE OR REPLACE FUNCTION node_charged(instance text, instant timestamptz) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT id FROM nodes
    WHERE lower(instance_id) = instance AND billing IS NOT NULL
      AND (cloud <> 'gcp' OR instant BETWEEN started_at - interval '31 days' AND coalesce(ended_at, 'infinity') + interval '1 day')
    ORDER BY greatest(started_at - instant - interval '1 hour', instant - ended_at, interval '0'),
             paid_by IS NOT NULL AND coalesce(instant < paid_by_until, true),
             started_at DESC
    LIMIT 1
$$;

-- Machines whose nodes have changed, so that another cluster may now have to pay for them, or no longer.
CREATE TABLE changed_machines (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    machine text NOT NULL
);

-- Whether a time that the pod stated could not be true, and was replaced.
ALTER TABLE pods ADD COLUMN times_corrected boolean NOT NULL DEFAULT false;
-- The time that the event's source gave, if it was replaced.
ALTER TABLE events ADD COLUMN stated_at timestamptz;

-- The rest holds stored times within their bounds, as backend/domain/bounds.rs does for new ones.
-- The bodies of Nodes and claims are corrected when they are derived again.

-- Pods and events do not note when they were seen. It was no later than their cluster's last write.
CREATE TEMPORARY TABLE last_writes AS
SELECT cluster_id, date_trunc('second', greatest(renewed_at, max(watched_until))) AS written_at
FROM leases LEFT JOIN watches USING (cluster_id)
GROUP BY cluster_id, renewed_at;

-- Pods and events are matched to a Node by its creation.
CREATE TEMPORARY TABLE misdated_objects AS
SELECT id, cluster_id, name, first_seen_at
FROM objects, LATERAL (SELECT (body ->> 'first_seen_at')::timestamptz AS first_seen_at) sighting
WHERE resource <> 'instances' AND created_at NOT BETWEEN '2014-01-01Z' AND first_seen_at + interval '1 minute';

UPDATE objects SET created_at = first_seen_at FROM misdated_objects m WHERE objects.id = m.id;

UPDATE pods p
SET created_at = CASE WHEN scheduled_at BETWEEN '2014-01-01Z' AND written_at THEN scheduled_at ELSE written_at END,
    times_corrected = true
FROM last_writes w
WHERE w.cluster_id = p.cluster_id AND created_at NOT BETWEEN '2014-01-01Z' AND written_at + interval '1 minute';

UPDATE pods p
SET scheduled_at = greatest(created_at, least(scheduled_at, written_at, ended_at)), times_corrected = true
FROM last_writes w
WHERE w.cluster_id = p.cluster_id
  AND scheduled_at NOT BETWEEN created_at - interval '1 minute' AND written_at + interval '1 minute';

UPDATE pods p
SET ended_at = greatest(created_at, scheduled_at, least(ended_at, written_at)), times_corrected = true
FROM last_writes w
WHERE w.cluster_id = p.cluster_id
  AND ended_at NOT BETWEEN created_at - interval '1 minute' AND written_at + interval '1 minute';

UPDATE pods
SET object_id = (SELECT * FROM object_named(cluster_id, node_name, false, scheduled_at))
WHERE node_name IS NOT NULL
  AND (times_corrected OR (cluster_id, node_name) IN (SELECT cluster_id, name FROM misdated_objects));

UPDATE objects SET used = true WHERE NOT used AND id IN (SELECT object_id FROM pods WHERE is_workload);

-- A cloud's own records are not written by the cluster's collector.
WITH judged AS (
    SELECT id, at, last_at, written_at,
           at BETWEEN '2014-01-01Z' AND written_at + interval '1 minute' AS is_first_possible,
           last_at BETWEEN '2014-01-01Z' AND written_at + interval '1 minute' AS is_last_possible
    FROM events JOIN last_writes USING (cluster_id)
    WHERE body ->> 'source' <> 'cloud'
), held AS (
    SELECT id,
           CASE WHEN is_first_possible THEN at WHEN is_last_possible THEN last_at ELSE written_at END AS at,
           CASE WHEN is_last_possible THEN last_at WHEN is_first_possible THEN at ELSE written_at END AS last_at,
           CASE WHEN is_last_possible THEN at ELSE last_at END AS stated_at
    FROM judged
    WHERE NOT (is_first_possible AND is_last_possible)
)
UPDATE events
SET at = held.at,
    last_at = held.last_at,
    stated_at = held.stated_at,
    body = body || jsonb_build_object('at', held.at, 'last_at', held.last_at)
FROM held WHERE events.id = held.id;

UPDATE events
SET object_id = (SELECT * FROM object_named(cluster_id, target_name, targets_claim, at))
WHERE target_name IS NOT NULL
  AND (stated_at IS NOT NULL OR (cluster_id, target_name) IN (SELECT cluster_id, name FROM misdated_objects));

-- A failure that an event told of has that event's id.
UPDATE failures SET at = e.at FROM events e WHERE e.id = failures.id AND e.stated_at IS NOT NULL;

DROP TABLE last_writes, misdated_objects;
