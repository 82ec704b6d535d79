-- Takes back the marks and gaps of a cluster's watches that lie in the future, and returns the
-- earliest of the new marks. A mark is the instant up to which a resource has been watched.
--
-- $1  the cluster
-- $2  now
-- $3  the latest time that can be true

-- The gaps that end in the future.
WITH future_gaps AS (
    DELETE FROM gaps WHERE cluster_id = $1 AND ends_at > $3
    RETURNING resource, starts_at
),

-- For each resource, where the clock jumped. A jump ends the session, and so leaves a gap that
-- starts at the last sound mark.
jumps AS (
    SELECT resource,
           least(min(starts_at), $2) AS sound_until,
           bool_or(starts_at IS NULL) AS was_first_list
    FROM future_gaps
    GROUP BY resource
),

-- One gap from each jump up to now. No outage was recorded in that time, so none of it counts as
-- watched.
shortened_gaps AS (
    INSERT INTO gaps (cluster_id, resource, starts_at, ends_at)
    SELECT $1, resource, CASE WHEN NOT was_first_list THEN sound_until END, $2
    FROM jumps
    WHERE was_first_list OR sound_until < $2
    ON CONFLICT DO NOTHING
),

-- The marks that were in the future, as they are now.
new_marks AS (
    UPDATE watches w
    SET watched_until = coalesce((SELECT sound_until FROM jumps WHERE resource = w.resource), $2),
        paused_since = CASE WHEN paused_since > $2 THEN $2 ELSE paused_since END,
        version_seen_at = least(version_seen_at, $2)
    WHERE cluster_id = $1 AND watched_until > $3
    RETURNING watched_until
)

SELECT min(watched_until) FROM new_marks
