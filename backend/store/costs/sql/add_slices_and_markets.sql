-- Adds the slices and the markets that are not stored yet. A market is a price list to be fetched.
--
-- $1 to $6  one array for each column of the slices, in the order below
-- $7 to $9  one array for each column of the markets, in the order below

-- The slices that are new.
WITH new_slices AS (
    INSERT INTO slices (id, level, cluster_id, pool_id, attributes, currency)
    SELECT * FROM unnest($1::uuid[], $2::int[], $3::uuid[], $4::uuid[], $5::jsonb[], $6::text[])
    ON CONFLICT DO NOTHING
)

INSERT INTO markets (cloud, region, list)
SELECT * FROM unnest($7::text[], $8::text[], $9::text[])
ON CONFLICT DO NOTHING
