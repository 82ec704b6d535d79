-- Stores Nodes, claims and instances.
--
-- $1       the cluster
-- $2 to $9 one array for each of the columns of `object`, in the order below
INSERT INTO objects (
    cluster_id, node_id, used,
    id, resource, name, provider_id, claim_id, created_at, gone_at, body
)
-- A new object is a machine of its own until the records are derived, and has run no pod yet.
SELECT $1::uuid, object.id, false, object.*
FROM unnest(
    $2::uuid[], $3::text[], $4::text[], $5::text[],
    $6::uuid[], $7::timestamptz[], $8::timestamptz[], $9::jsonb[]
) AS object (
    id, resource, name, provider_id,
    claim_id, created_at, gone_at, body
)
ON CONFLICT (id) DO UPDATE SET
    provider_id = excluded.provider_id,
    claim_id = excluded.claim_id,
    created_at = excluded.created_at,
    gone_at = excluded.gone_at,
    body = excluded.body
