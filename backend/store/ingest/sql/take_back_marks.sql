-- Takes back the marks and gaps of the cluster $1 that lie beyond $3, and returns the earliest new mark. $2 is now.
WITH future_gaps AS (
    DELETE FROM gaps WHERE cluster_id = $1 AND ends_at > $3
    RETURNING resource, starts_at
), jumps AS (
    -- A clock's jump ends the session, and leaves a gap that starts at the last sound mark.
    SELECT resource,
           least(min(starts_at), $2) AS sound_until,
           bool_or(starts_at IS NULL) AS was_first_list
    FROM future_gaps GROUP BY resource
), shortened AS (
    -- No outage was recorded since then, so none of that time counts as watched.
    INSERT INTO gaps
    SELECT $1, resource, CASE WHEN NOT was_first_list THEN sound_until END, $2
    FROM jumps WHERE was_first_list OR sound_until < $2
    ON CONFLICT DO NOTHING
), marks AS (
    UPDATE watches w
    SET watched_until = coalesce((SELECT sound_until FROM jumps WHERE resource = w.resource), $2),
        paused_since = CASE WHEN paused_since > $2 THEN $2 ELSE paused_since END,
        version_seen_at = least(version_seen_at, $2)
    WHERE cluster_id = $1 AND watched_until > $3
    RETURNING watched_until
)
SELECT min(watched_until) FROM marks
