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
)

INSERT INTO gaps (cluster_id, resource, starts_at, ends_at)
SELECT $1, $2, starts_at, $4 FROM new_gap WHERE starts_at IS NULL OR starts_at < $4
ON CONFLICT DO NOTHING
