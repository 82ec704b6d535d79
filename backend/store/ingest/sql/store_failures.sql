-- Stores failures that are not stored yet. None of them is ongoing at first.
--
-- $1        the cluster
-- $2 to $10 one array for each of the other columns, in the order below
INSERT INTO failures (
    cluster_id, ongoing,
    id, node_id, at, kind, message,
    pool, instance_type, zone, capacity_type
)
SELECT $1::uuid, false, failure.*
FROM unnest(
    $2::uuid[], $3::uuid[], $4::timestamptz[], $5::text[], $6::text[],
    $7::text[], $8::text[], $9::text[], $10::text[]
) AS failure
ON CONFLICT DO NOTHING
