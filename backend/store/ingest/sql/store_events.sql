-- Stores events, and returns those that are new or further on than before.
--
-- $1        the cluster
-- $2 to $13 one array for each of the other columns, in the order below
INSERT INTO events AS old (
    cluster_id,
    id, at, last_at, stated_at, count, body,
    object_id, target_name, targets_claim, subject_id, scale_up, search
)
SELECT $1::uuid, event.*
FROM unnest(
    $2::uuid[], $3::timestamptz[], $4::timestamptz[], $5::timestamptz[], $6::bigint[], $7::jsonb[],
    $8::uuid[], $9::text[], $10::bool[], $11::uuid[], $12::bool[], $13::text[]
) AS event
ON CONFLICT (id) DO UPDATE SET
    last_at = excluded.last_at,
    count = excluded.count,
    search = excluded.search,
    stated_at = excluded.stated_at,
    -- When the event first happened stays as it was first stored.
    body = excluded.body || jsonb_build_object('at', old.body -> 'at')
WHERE (excluded.count, excluded.last_at) > (old.count, old.last_at)
  -- A time that was replaced by that of its sighting does not move with each later list.
  AND (excluded.count > old.count OR (excluded.stated_at = old.stated_at) IS NOT TRUE)
RETURNING id, object_id
