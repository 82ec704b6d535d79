-- Stores the resource version of a list, and answers whether a higher one was stored before.
-- There is no answer if the list tells nothing new.
--
-- $1  the cluster
-- $2  the resource
-- $3  the list's version, or 0 if that was not a number
-- $4  when the list began

-- The watch as it was before this statement.
WITH old_watch AS (
    SELECT version FROM watches WHERE cluster_id = $1 AND resource = $2
)

UPDATE watches SET version = $3, version_seen_at = $4
WHERE cluster_id = $1
  AND resource = $2
  AND $3::bigint > 0
  -- A list that is written again says nothing about what came after it.
  AND (version_seen_at IS NULL OR version_seen_at < $4)
RETURNING (SELECT version FROM old_watch) > $3 AS "went_back!"
