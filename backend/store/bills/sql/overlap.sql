-- Compares the bill $1 with the parts that the delivery $2 has so far. Rows that cost nothing are left out.
WITH lines AS (
    SELECT bool_or(is_newer) AS is_own,
           bool_or(NOT is_newer) AS is_earlier,
           array_agg(fingerprint) FILTER (WHERE is_newer)
               && array_agg(fingerprint) FILTER (WHERE NOT is_newer) AS is_identical,
           min(bill_id::text) FILTER (WHERE NOT is_newer) AS earlier_id
    FROM rows_side_by_side(
        ARRAY(SELECT id FROM bill_scopes WHERE delivery = $2),
        ARRAY(SELECT id FROM bill_scopes WHERE bill_id = $1))
    WHERE fingerprint IS NOT NULL
    GROUP BY ground, line
), counted AS (
    SELECT count(*) FILTER (WHERE is_identical) AS identical,
           count(*) FILTER (WHERE is_own AND is_earlier) AS shared,
           count(*) FILTER (WHERE is_own) AS own_lines,
           count(*) FILTER (WHERE is_earlier) AS earlier_lines,
           min(earlier_id) FILTER (WHERE is_own) AS earlier_id
    FROM lines
), machine_starts AS (
    -- The longest charge that each side has for a machine from one instant on.
    SELECT max(c.ends_at - c.starts_at) FILTER (WHERE s.bill_id = $1) AS own_length,
           max(c.ends_at - c.starts_at) FILTER (WHERE s.bill_id <> $1) AS earlier_length,
           min(s.bill_id::text) FILTER (WHERE s.bill_id <> $1) AS earlier_id
    FROM bill_scopes s JOIN charges c ON c.scope_id = s.id
    WHERE (s.bill_id = $1 OR s.delivery = $2) AND c.instance IS NOT NULL
      AND c.starts_at = date_trunc('day', c.starts_at)
    GROUP BY c.instance, c.starts_at
), regrained AS (
    -- The machines' days that one side has whole, and the other by the hour.
    SELECT count(*) AS days, min(earlier_id) AS earlier_id FROM machine_starts
    WHERE greatest(own_length, earlier_length) >= interval '1 day'
      AND least(own_length, earlier_length) = interval '1 hour'
)
SELECT identical AS "identical!", shared AS "shared!", own_lines AS "own_lines!", earlier_lines AS "earlier_lines!",
       regrained.days AS "regrained!",
       (SELECT name FROM bills WHERE id = coalesce(counted.earlier_id, regrained.earlier_id)::uuid) AS earlier_name
FROM counted, regrained
