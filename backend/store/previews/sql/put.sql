-- Adds a preview, or stores one anew. Its cluster and its time never change.
--
-- $1 to $11  one value for each column, in the order below
INSERT INTO previews (
    id, cluster_id, created_at,
    source, body, steps, outcome,
    sealed, sealed_error, withheld, is_screened
)
VALUES (
    $1, $2, $3,
    $4, $5, $6, $7,
    $8, $9, $10, $11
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
