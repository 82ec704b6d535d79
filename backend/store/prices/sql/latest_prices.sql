-- The id of the latest price of each series and source.
--
-- $1  the cloud
-- $2  the regions
-- $3  the source whose prices are wanted, or null for the prices of all sources that hold now
SELECT DISTINCT ON (key, region, zone, os, capacity_type, kind, estimate, source_id) id
FROM prices
WHERE cloud = $1
  AND region = ANY($2)
  AND (source_id = $3 OR ($3 IS NULL AND valid_from <= now() AND coalesce(valid_to > now(), true)))
ORDER BY key, region, zone, os, capacity_type, kind, estimate, source_id, valid_from DESC, id DESC
