-- Adds prices to a source, and returns the lowest of the ids that they get.
--
-- $1        the source
-- $2 to $17 one array for each of the other columns, in the order below

-- The ids of the new prices.
WITH added_prices AS (
    INSERT INTO prices (
        source_id,
        kind, cloud, region, zone,
        component, instance_type, key, os, capacity_type,
        rate, unit, currency, monthly_cap,
        estimate, valid_from, valid_to
    )
    SELECT $1::uuid, price.*
    FROM unnest(
        $2::text[], $3::text[], $4::text[], $5::text[],
        $6::text[], $7::text[], $8::text[], $9::text[], $10::text[],
        $11::numeric[], $12::text[], $13::text[], $14::numeric[],
        $15::bool[], $16::timestamptz[], $17::timestamptz[]
    ) AS price
    RETURNING id
)

SELECT min(id) FROM added_prices
