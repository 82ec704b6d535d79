-- The name of a bill that counts beside the delivery $1 although it is of the same sub-account and period. That happens
-- where only one of the two names the provider or the billing account.
WITH unnamed AS MATERIALIZED (
    SELECT * FROM bill_scopes WHERE counts AND (provider = '' OR account = '')
)
SELECT b.name
FROM unnamed
JOIN bill_scopes named ON named.period = unnamed.period AND named.sub_account_key = unnamed.sub_account_key
JOIN bills b ON b.id = CASE WHEN named.delivery = $1 THEN unnamed.bill_id ELSE named.bill_id END
WHERE named.counts AND named.sub_account <> ''
  AND ((unnamed.provider = '' AND named.provider <> '') OR (unnamed.account = '' AND named.account <> ''))
  AND (unnamed.delivery = $1) <> (named.delivery = $1)
LIMIT 1
