-- How much a bill repeats of the parts that a delivery has so far.
--
-- $1  the bill, which is not yet a part of the delivery
-- $2  the delivery
--
-- `rows_side_by_side` gives the rows of older and newer scopes. Scopes that overlap have the same
-- `ground`. Rows for the same usage on the same terms have the same `line`, and with the same
-- amounts also the same `fingerprint`. Postgres has no `min` of UUIDs, so ids pass through text.

-- Each line, and which of the two sides have it.
WITH compared_lines AS (
    SELECT bool_or(is_newer) AS is_own,
           bool_or(NOT is_newer) AS is_earlier,
           array_agg(fingerprint) FILTER (WHERE is_newer)
               && array_agg(fingerprint) FILTER (WHERE NOT is_newer) AS is_identical,
           min(bill_id::text) FILTER (WHERE NOT is_newer) AS earlier_id
    FROM rows_side_by_side(
        older => ARRAY(SELECT id FROM bill_scopes WHERE delivery = $2),
        newer => ARRAY(SELECT id FROM bill_scopes WHERE bill_id = $1)
    )
    -- This leaves out the rows that cost nothing.
    WHERE fingerprint IS NOT NULL
    GROUP BY ground, line
),

-- One row that counts those lines, and names an earlier part that shares one.
line_counts AS (
    SELECT count(*) FILTER (WHERE is_identical) AS identical,
           count(*) FILTER (WHERE is_own AND is_earlier) AS shared,
           count(*) FILTER (WHERE is_own) AS own_lines,
           count(*) FILTER (WHERE is_earlier) AS earlier_lines,
           min(earlier_id) FILTER (WHERE is_own) AS earlier_id
    FROM compared_lines
),

-- For each machine and midnight, the longest charge that each side has from then on.
machine_days AS (
    SELECT max(c.ends_at - c.starts_at) FILTER (WHERE s.bill_id = $1) AS own_length,
           max(c.ends_at - c.starts_at) FILTER (WHERE s.bill_id <> $1) AS earlier_length,
           min(s.bill_id::text) FILTER (WHERE s.bill_id <> $1) AS earlier_id
    FROM bill_scopes s
    JOIN charges c ON c.scope_id = s.id
    WHERE (s.bill_id = $1 OR s.delivery = $2)
      AND c.instance IS NOT NULL
      AND c.starts_at = date_trunc('day', c.starts_at)
    GROUP BY c.instance, c.starts_at
),

-- One row that counts the machines' days which one side has whole, and the other by the hour.
regrained AS (
    SELECT count(*) AS days, min(earlier_id) AS earlier_id
    FROM machine_days
    WHERE greatest(own_length, earlier_length) >= interval '1 day'
      AND least(own_length, earlier_length) = interval '1 hour'
)

SELECT line_counts.identical AS "identical!",
       line_counts.shared AS "shared!",
       line_counts.own_lines AS "own_lines!",
       line_counts.earlier_lines AS "earlier_lines!",
       regrained.days AS "regrained!",
       (
           SELECT name
           FROM bills
           WHERE id = coalesce(line_counts.earlier_id, regrained.earlier_id)::uuid
       ) AS earlier_name
FROM line_counts
CROSS JOIN regrained
