-- Notes the change $1: the prices of the source $2, from the id $3 on.

-- The earliest changed price of each series.
WITH changed AS (
    SELECT key, cloud, region, zone, os, capacity_type, kind, min(valid_from) AS valid_from
    FROM prices
    WHERE source_id = $2 AND id >= $3
    GROUP BY key, cloud, region, zone, os, capacity_type, kind
),

-- The first list price of a series also stands in for the time before it, so it bears on all of the past.
dated AS (
    SELECT key, region,
           CASE WHEN kind = 'list' AND NOT EXISTS (
               SELECT FROM prices earlier
               WHERE earlier.key = changed.key
                 AND earlier.region = changed.region
                 AND earlier.valid_from < changed.valid_from
                 AND earlier.zone IS NOT DISTINCT FROM changed.zone
                 AND (earlier.cloud, earlier.os, earlier.capacity_type, earlier.kind)
                   = (changed.cloud, changed.os, changed.capacity_type, changed.kind)
           ) THEN 'epoch' ELSE valid_from END AS since
    FROM changed
)

INSERT INTO price_changes (number, key, region, since)
SELECT $1, key, nullif(region, '*'), min(since)
FROM dated
GROUP BY key, region
