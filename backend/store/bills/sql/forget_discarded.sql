-- A scope whose charges were discarded cannot count again when its replacement is deleted. It goes, with the
-- discarded ones that it replaced.
WITH RECURSIVE gone AS (
    SELECT id, bill_id FROM bill_scopes WHERE counts AND is_discarded
    UNION
    SELECT older.id, older.bill_id
    FROM gone
    JOIN bill_scopes s USING (id)
    CROSS JOIN overlapping_scopes(s) older
    WHERE older.replaced_by = gone.bill_id AND older.is_discarded
), deleted AS (
    DELETE FROM bill_scopes WHERE id IN (SELECT id FROM gone)
)
-- Without its digest, the file is no longer taken for one that was imported already.
UPDATE bills SET digest = '' WHERE id IN (SELECT bill_id FROM gone)
