-- The ids of the prices that can bear on some machines from the instant $4 on: those of the keys $1, in the
-- regions $2, and either regional or in one of the zones $3.
WITH fitting AS NOT MATERIALIZED (
    SELECT prices.*, imported_by IS NOT NULL AS is_imported
    FROM prices
    JOIN price_sources ON price_sources.id = source_id
    WHERE key = ANY($1) AND region = ANY($2) AND (zone IS NULL OR zone = ANY($3))
)

-- Those that start later. One that has an end may give way to an older one, so all of those count too.
SELECT id AS "id!" FROM fitting WHERE valid_from > $4 OR valid_to IS NOT NULL

UNION ALL

-- And in each series the last one that had started by then.
(
    SELECT DISTINCT ON (key, cloud, region, zone, os, capacity_type, kind, estimate, is_imported) id
    FROM fitting
    WHERE valid_from <= $4 AND valid_to IS NULL
    ORDER BY key, cloud, region, zone, os, capacity_type, kind, estimate, is_imported, valid_from DESC, id DESC
)
