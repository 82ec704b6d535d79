-- The charges that a delivery has displaced and does not restate: how many they are, and the
-- earliest of them. There is no row if there are none.
--
-- $1  the delivery
-- $2  the scopes that have just been replaced
--
-- `rows_side_by_side` gives the rows of older and newer scopes. Scopes that overlap have the same
-- `ground`, and a row that restates another has the same `subject`. Postgres has no `min` of
-- UUIDs, so ids pass through text.

-- The subjects that cost something in the older scopes, and that the delivery lacks.
WITH dropped_charges AS (
    SELECT min(bill_id::text) FILTER (WHERE NOT is_newer) AS bill_id,
           min(what) AS what,
           min(starts_at) AS starts_at
    FROM rows_side_by_side(
        older => ARRAY(SELECT id FROM bill_scopes WHERE id = ANY($2::uuid[]) AND delivery <> $1),
        newer => ARRAY(SELECT id FROM bill_scopes WHERE delivery = $1)
    )
    GROUP BY ground, subject
    -- A row that costs nothing has no fingerprint.
    HAVING bool_or(NOT is_newer AND fingerprint IS NOT NULL)
       AND (
           NOT bool_or(is_newer)
           -- Where only a service's day is known, a smaller sum may lack some of its rows. Half a
           -- cent is allowed for rounding.
           OR abs(sum(amount_of_day) FILTER (WHERE is_newer))
              < abs(sum(amount_of_day) FILTER (WHERE NOT is_newer)) - 0.005
       )
),

-- The earliest of them, with the count of all.
earliest AS (
    SELECT *, count(*) OVER () AS charges
    FROM dropped_charges
    ORDER BY starts_at, what
    LIMIT 1
)

SELECT earliest.charges AS "charges!",
       b.id AS "bill_id!: BillId",
       b.name AS "bill_name!",
       b.delivery,
       EXISTS (
           SELECT FROM bill_scopes WHERE bill_id = b.id AND sub_account IS NOT NULL
       ) AS "has_sub_account!",
       earliest.what AS "what!",
       earliest.starts_at AS "starts_at!"
FROM earliest
JOIN bills b ON b.id = earliest.bill_id::uuid
