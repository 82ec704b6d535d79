-- A node's cost lines so far, as its receipt shows them.
--
-- $1  the node
SELECT kind AS "kind!: CostKind",
       nullif(item, '') AS item,
       starts_at AS "from!",
       accrued_to AS "to!",
       seconds AS "seconds!",
       rate AS "rate_per_hour: Money",
       currency,
       -- The rounded total with this line, less the rounded total without it. So the amounts add up
       -- to the node's cost to the last decimal.
       round(sum(rate * seconds) OVER so_far / 3600, 10)
           - round((sum(rate * seconds) OVER so_far - rate * seconds) / 3600, 10)
           AS "amount: Money",
       basis AS "price_basis: PriceBasis",
       source,
       price_from,
       unpriced_reason
FROM accrued_lines
WHERE node_id = $1
  -- A line that a future price will start is left out.
  AND (NOT is_live OR starts_at <= greatest(now(), (SELECT started_at FROM nodes WHERE id = $1)))
WINDOW so_far AS (PARTITION BY currency ORDER BY kind, item, starts_at ROWS UNBOUNDED PRECEDING)
ORDER BY kind, accrued_lines.item, starts_at
