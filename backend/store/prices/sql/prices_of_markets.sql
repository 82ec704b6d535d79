-- The ids of the prices that can bear on some machines from an instant on.
--
-- $1  the keys of the prices
-- $2  the regions
-- $3  the zones; a price that has no zone holds in all of its region
-- $4  the instant

-- The prices of these keys and places, at any time. NOT MATERIALIZED has each of the two uses below
-- read the table with its own conditions, so that a long history is not copied first.
WITH fitting_prices AS NOT MATERIALIZED (
    SELECT prices.*, imported_by IS NOT NULL AS is_imported
    FROM prices
    JOIN price_sources ON price_sources.id = source_id
    WHERE key = ANY($1) AND region = ANY($2) AND (zone IS NULL OR zone = ANY($3))
)

-- The prices that start after the instant, and all that have an end. A price that ends gives way to
-- an older one, so it replaces no other.
SELECT id AS "id!"
FROM fitting_prices
WHERE valid_from > $4 OR valid_to IS NOT NULL

UNION ALL

-- Of the others, the last one of each series.
(
    SELECT DISTINCT ON (key, cloud, region, zone, os, capacity_type, kind, estimate, is_imported) id
    FROM fitting_prices
    WHERE valid_from <= $4 AND valid_to IS NULL
    ORDER BY key, cloud, region, zone, os, capacity_type, kind, estimate, is_imported,
             valid_from DESC, id DESC
)
