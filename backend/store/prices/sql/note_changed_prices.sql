-- Notes a change of some of a source's prices: for each key and region, from when on it matters.
--
-- $1  the number of the change
-- $2  the source
-- $3  the lowest id among the prices that change

-- Each series that changes, with the start of its earliest changed price.
WITH changed_series AS (
    SELECT key, cloud, region, zone, os, capacity_type, kind, min(valid_from) AS valid_from
    FROM prices
    WHERE source_id = $2 AND id >= $3
    GROUP BY key, cloud, region, zone, os, capacity_type, kind
),

-- From when on each of those changes matters. The first list price of a series also stands in for
-- the time before it, so it bears on all of the past.
dated_changes AS (
    SELECT key,
           region,
           CASE
               WHEN kind = 'list' AND NOT EXISTS (
                   SELECT FROM prices earlier
                   WHERE earlier.key = changed.key
                     AND earlier.region = changed.region
                     AND earlier.valid_from < changed.valid_from
                     AND earlier.zone IS NOT DISTINCT FROM changed.zone
                     AND (earlier.cloud, earlier.os, earlier.capacity_type, earlier.kind)
                       = (changed.cloud, changed.os, changed.capacity_type, changed.kind)
               ) THEN 'epoch'
               ELSE valid_from
           END AS since
    FROM changed_series changed
)

-- A price has `*` for every region, and a change has null.
INSERT INTO price_changes (number, key, region, since)
SELECT $1, key, nullif(region, '*'), min(since)
FROM dated_changes
GROUP BY key, region
