-- Deletes the scopes that would count again, since their replacement was deleted, but whose charges
-- have been discarded.

-- Those scopes, and in turn the discarded scopes that they had replaced.
WITH RECURSIVE emptied_scopes AS (
    SELECT id, bill_id FROM bill_scopes WHERE counts AND is_discarded
    UNION
    SELECT older.id, older.bill_id
    FROM emptied_scopes emptied
    JOIN bill_scopes s USING (id)
    CROSS JOIN overlapping_scopes(s) older
    WHERE older.replaced_by = emptied.bill_id AND older.is_discarded
),

deleted_scopes AS (
    DELETE FROM bill_scopes WHERE id IN (SELECT id FROM emptied_scopes)
)

-- With an empty digest, a bill stays complete, and its file can be imported again.
UPDATE bills SET digest = '' WHERE id IN (SELECT bill_id FROM emptied_scopes)
