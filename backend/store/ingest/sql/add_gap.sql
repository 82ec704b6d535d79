-- Records a time in which a resource was not watched.
--
-- $1  the cluster
-- $2  the resource
-- $3  the gap's start, or null for the time before the first list
-- $4  the gap's end

-- Where the gap starts once the earlier gaps are cut out of it. Gaps never overlap, so that their
-- lengths add up.
WITH new_gap AS (
    SELECT greatest($3::timestamptz, max(ends_at)) AS starts_at
    FROM gaps
    WHERE cluster_id = $1 AND resource = $2 AND starts_at IS NOT NULL
),

-- What no pod paid for in that time is no longer known to be unrequested, and some of it now is.
stale_span AS (
    INSERT INTO stale_spans (cluster_id, starts_at)
    SELECT $1, least(since, $4)
    FROM coalesce($3, (SELECT min(started_at) FROM nodes WHERE cluster_id = $1)) AS since
    WHERE $2 = 'pods'
)

INSERT INTO gaps (cluster_id, resource, starts_at, ends_at)
SELECT $1, $2, starts_at, $4 FROM new_gap WHERE starts_at IS NULL OR starts_at < $4
ON CONFLICT DO NOTHING
