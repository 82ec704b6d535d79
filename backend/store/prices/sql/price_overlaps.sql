-- The earlier imports that have a price for the same thing, with the same start, as a new import.
--
-- $1  the new import
SELECT
    earlier.id AS "id: PriceSourceId",
    count(*) AS "shared_prices!",

    -- Whether both have exactly the same prices, and no other import has replaced any of them.
    count(*) FILTER (
        WHERE (old.rate, old.unit, old.currency, old.monthly_cap, old.valid_to)
            IS NOT DISTINCT FROM (new.rate, new.unit, new.currency, new.monthly_cap, new.valid_to)
    ) = greatest(earlier.prices, (SELECT count(*) FROM prices WHERE source_id = $1))
    AND NOT EXISTS (SELECT FROM price_replacements WHERE earlier_id = earlier.id) AS "is_same!"
FROM prices new
JOIN prices old USING (key, region, valid_from, cloud, os, capacity_type, kind)
JOIN price_sources earlier ON earlier.id = old.source_id
WHERE new.source_id = $1
  -- Postgres can hash or sort for this comparison, which it cannot for IS NOT DISTINCT FROM.
  AND coalesce(old.zone, '') = coalesce(new.zone, '')
  AND earlier.id <> $1
  AND earlier.imported_by IS NOT NULL
GROUP BY earlier.id
ORDER BY earlier.id
