-- The name of a bill that counts beside a delivery although both have the same charges.
--
-- That happens where only one of the two names the provider or the billing account, since their
-- scopes then do not overlap.
--
-- $1  the delivery
--
-- Scopes and charges are grouped and never paired, so that this takes linear time. In a group,
-- `min(naming) <> max(naming)` means that not all name the same things. Postgres has no `min` of
-- UUIDs, so ids pass through text.

-- The scopes that count in the delivery's billing periods.
WITH counted_scopes AS (
    SELECT id, bill_id, period,
           nullif(sub_account_key, '') AS sub_account,
           delivery = $1 AS is_own,
           -- Which of the two it names: 'tf' is a provider, but no billing account.
           concat(provider <> '', account <> '') AS naming
    FROM bill_scopes
    WHERE counts AND period IN (SELECT period FROM bill_scopes WHERE delivery = $1)
),

-- The periods whose scopes do not all name the same things. Most imports have none.
mixed_periods AS (
    SELECT period, bool_or(sub_account IS NULL) AS lacks_sub_account
    FROM counted_scopes
    GROUP BY period
    HAVING min(naming) <> max(naming)
),

-- Other bills that have one of the delivery's sub-accounts under another naming.
with_same_sub_account AS (
    SELECT min(bill_id::text) FILTER (WHERE NOT is_own) AS bill_id
    FROM counted_scopes
    WHERE sub_account IS NOT NULL
    GROUP BY period, sub_account
    HAVING bool_or(is_own) AND min(naming) <> max(naming)
),

-- Other bills that have one of its charges under another naming. Where a scope names no
-- sub-account, only the charges can tell.
with_same_charge AS (
    SELECT min(s.bill_id::text) FILTER (WHERE NOT s.is_own) AS bill_id
    FROM counted_scopes s
    -- `OFFSET 0` makes the planner fetch the charges scope by scope, and not scan all of them.
    CROSS JOIN LATERAL (SELECT * FROM charges WHERE scope_id = s.id OFFSET 0) c
    -- A machine's charge is known by the machine and its start, and any other by its rows.
    CROSS JOIN LATERAL unnest(
        CASE
            WHEN c.instance IS NULL THEN c.fingerprints
            ELSE ARRAY[hashtextextended(c.instance, extract(epoch FROM c.starts_at)::bigint)]
        END
    ) charge_hash
    WHERE s.period IN (SELECT period FROM mixed_periods WHERE lacks_sub_account)
      AND charge_hash IS NOT NULL
    GROUP BY s.period, charge_hash
    HAVING bool_or(s.is_own) AND min(s.naming) <> max(s.naming) AND bool_or(s.sub_account IS NULL)
),

-- One bill is enough, so the charges are read only if the sub-accounts show none.
doubled_bill AS (
    SELECT bill_id FROM with_same_sub_account WHERE bill_id IS NOT NULL
    UNION ALL
    SELECT bill_id FROM with_same_charge WHERE bill_id IS NOT NULL
    LIMIT 1
)

SELECT name FROM bills WHERE id = (SELECT bill_id::uuid FROM doubled_bill)
