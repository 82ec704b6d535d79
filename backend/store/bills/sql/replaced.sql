-- The scopes of other bills that a bill's delivery has replaced.
--
-- $1  the bill
SELECT older.id AS bill_id, older.name AS bill_name,
       s.provider, s.account, s.sub_account, s.period, s.currency,
       s.amortised AS "amortised_cost: Money"
FROM bill_scopes s
JOIN bills older ON older.id = s.bill_id
WHERE older.id <> $1
  -- A scope names only one of the bills of the delivery that replaced it, which may be any.
  AND s.replaced_by IN (
      SELECT bill_id
      FROM bill_scopes
      WHERE delivery IN (SELECT delivery FROM bill_scopes WHERE bill_id = $1)
  )
ORDER BY s.period, s.provider, s.account, s.sub_account, older.id
