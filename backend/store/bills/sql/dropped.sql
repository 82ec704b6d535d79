-- The charges of the scopes $2 that the delivery $1 does not restate: how many they are, and the earliest.
WITH dropped AS (
    SELECT min(bill_id::text) FILTER (WHERE NOT is_newer) AS bill_id, min(what) AS what, min(starts_at) AS starts_at
    FROM rows_side_by_side(
        ARRAY(SELECT id FROM bill_scopes WHERE id = ANY($2::uuid[]) AND delivery <> $1),
        ARRAY(SELECT id FROM bill_scopes WHERE delivery = $1))
    GROUP BY ground, subject
    HAVING bool_or(NOT is_newer AND fingerprint IS NOT NULL)
       AND (NOT bool_or(is_newer)
            -- Where only a service's day is known, a smaller sum may lack some of its rows.
            OR abs(sum(amount_of_day) FILTER (WHERE is_newer))
               < abs(sum(amount_of_day) FILTER (WHERE NOT is_newer)) - 0.005)
), earliest AS (
    SELECT *, count(*) OVER () AS charges FROM dropped ORDER BY starts_at, what LIMIT 1
)
SELECT charges AS "charges!", b.id AS "bill_id!: BillId", b.name AS "bill_name!", b.delivery,
       EXISTS (SELECT FROM bill_scopes WHERE bill_id = b.id AND sub_account IS NOT NULL) AS "has_sub_account!",
       what AS "what!", earliest.starts_at AS "starts_at!"
FROM earliest JOIN bills b ON b.id = earliest.bill_id::uuid
