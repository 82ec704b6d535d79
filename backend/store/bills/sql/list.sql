-- Bills with their state and totals, newest first.
--
-- $1  the only bill to list, or null for all
SELECT b.id, b.name, b.delivery, b.format,
       -- A bill gets its digest once its last row has been read.
       b.digest IS NOT NULL AS "complete!",
       CASE
           WHEN b.digest IS NULL THEN 'reading'
           WHEN b.awaited_parts IS NOT NULL THEN 'waiting'
           WHEN scopes.counted = 0 THEN 'replaced'
           WHEN scopes.counted < scopes.total THEN 'partly-replaced'
           ELSE 'counted'
       END AS "state!: BillState",
       CASE
           WHEN b.awaited_parts IS NULL THEN 0
           ELSE b.awaited_parts
               - (SELECT count(DISTINCT bill_id) FROM bill_scopes WHERE delivery = b.delivery)
       END AS "missing_parts!",
       b.rows, b.bytes_read, b.bytes_total,
       b.starts_at AS from, b.last_at AS to, b.ends_at AS until, b.ends_inferred,
       b.invoiced AS "invoiced_cost: Amounts",
       b.amortised AS "amortised_cost: Amounts",
       b.matched AS "matched_cost: Amounts",
       b.imported_by, b.created_at
FROM bills b
CROSS JOIN LATERAL (
    SELECT count(*) AS total, count(*) FILTER (WHERE counts) AS counted
    FROM bill_scopes
    WHERE bill_id = b.id
) scopes
WHERE $1::uuid IS NULL OR b.id = $1
ORDER BY b.id DESC
