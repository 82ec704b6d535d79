-- Replaces each scope that counts although a newer delivery overlaps it, and returns those scopes.

-- Those scopes, each with a bill of the next newer delivery.
WITH outdated_scopes AS (
    SELECT s.id, newer.bill_id AS replaced_by
    FROM bill_scopes s
    CROSS JOIN LATERAL (
        SELECT other.bill_id
        FROM overlapping_scopes(s) other
        WHERE other.place > s.place AND other.delivery <> s.delivery
        ORDER BY other.place, other.bill_id
        LIMIT 1
    ) newer
    WHERE s.counts
),

-- A scope ceases to count once it names its replacement.
replaced_scopes AS (
    UPDATE bill_scopes s
    SET replaced_by = outdated.replaced_by, replaced_at = now()
    FROM outdated_scopes outdated
    WHERE outdated.id = s.id
    RETURNING s.id, s.bill_id
),

-- The totals of their bills must be worked out again.
stale_bills AS (
    UPDATE bills SET is_stale = true WHERE id IN (SELECT bill_id FROM replaced_scopes)
)

SELECT id AS "id!" FROM replaced_scopes
