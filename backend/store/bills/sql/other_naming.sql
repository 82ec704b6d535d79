-- The name of a bill that counts beside the delivery $1 although both have the same charges. That happens where only
-- one of the two names the provider or the billing account, since their scopes then do not overlap.
-- It groups and never pairs, so that it takes linear time.
WITH counted AS (
    SELECT id, bill_id, period,
           nullif(sub_account_key, '') AS sub_account,
           delivery = $1 AS is_own,
           concat(provider <> '', account <> '') AS naming
    FROM bill_scopes
    WHERE counts AND period IN (SELECT period FROM bill_scopes WHERE delivery = $1)
), mixed AS (
    -- The periods whose scopes do not all name the same things. Most imports have none.
    SELECT period, bool_or(sub_account IS NULL) AS lacks_sub_account
    FROM counted
    GROUP BY period
    HAVING min(naming) <> max(naming)
), same_sub_account AS (
    SELECT min(bill_id::text) FILTER (WHERE NOT is_own) AS bill_id
    FROM counted
    WHERE sub_account IS NOT NULL
    GROUP BY period, sub_account
    HAVING bool_or(is_own) AND min(naming) <> max(naming)
), same_charge AS (
    -- Without a sub-account only the charges can tell: a machine's by the machine and its start, others by their rows.
    SELECT min(s.bill_id::text) FILTER (WHERE NOT s.is_own) AS bill_id
    FROM counted s
    CROSS JOIN LATERAL (SELECT * FROM charges WHERE scope_id = s.id OFFSET 0) c
    CROSS JOIN LATERAL unnest(
        CASE WHEN c.instance IS NULL THEN c.fingerprints
             ELSE ARRAY[hashtextextended(c.instance, extract(epoch FROM c.starts_at)::bigint)] END) mark
    WHERE s.period IN (SELECT period FROM mixed WHERE lacks_sub_account) AND mark IS NOT NULL
    GROUP BY s.period, mark
    HAVING bool_or(s.is_own) AND min(s.naming) <> max(s.naming) AND bool_or(s.sub_account IS NULL)
), doubled AS (
    SELECT bill_id FROM same_sub_account WHERE bill_id IS NOT NULL
    UNION ALL
    SELECT bill_id FROM same_charge WHERE bill_id IS NOT NULL
    LIMIT 1
)
SELECT name FROM bills WHERE id = (SELECT bill_id::uuid FROM doubled)
