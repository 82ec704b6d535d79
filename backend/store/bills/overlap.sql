-- Compares the bill $1 with the parts that the delivery $2 has so far. Rows that cost nothing are left out.
WITH lines AS (
    SELECT bool_or(is_newer) AS is_own,
           bool_or(NOT is_newer) AS is_earlier,
           array_agg(fingerprint) FILTER (WHERE is_newer) && array_agg(fingerprint) FILTER (WHERE NOT is_newer) AS is_identical,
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
)
SELECT identical AS "identical!", shared AS "shared!", own_lines AS "own_lines!", earlier_lines AS "earlier_lines!",
       (SELECT name FROM bills WHERE id = earlier_id::uuid) AS earlier_name
FROM counted
