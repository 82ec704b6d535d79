-- Adds a preview, or stores one anew. Its cluster, its time and its prediction never change.
--
-- $1 to $13  one value for each column, in the order below
INSERT INTO previews (
    id, cluster_id, created_at,
    source, body, steps, outcome,
    sealed, sealed_error, withheld, is_screened,
    prediction, predicted_pools
)
VALUES (
    $1, $2, $3,
    $4, $5, $6, $7,
    $8, $9, $10, $11,
    $12, $13
)
ON CONFLICT (id) DO UPDATE SET
    source = excluded.source,
    body = excluded.body,
    steps = excluded.steps,
    outcome = excluded.outcome,
    sealed = excluded.sealed,
    sealed_error = excluded.sealed_error,
    withheld = excluded.withheld,
    is_screened = excluded.is_screened
