-- Lets a delivery's scopes count, by giving each a place. Of scopes that overlap, the one with the
-- highest place is the newest.
--
-- $1  the delivery

-- The delivery's scopes that had no place.
WITH placed_scopes AS (
    UPDATE bill_scopes s
    SET place = coalesce(
        -- Where the delivery has a place already, a further part takes the same one. So a late part
        -- of an old export cannot undo a newer export.
        (SELECT max(own.place) FROM overlapping_scopes(s) own WHERE own.delivery = $1),
        -- Elsewhere the delivery is the newest.
        (SELECT coalesce(max(place), 0) + 1 FROM bill_scopes)
    )
    WHERE s.delivery = $1 AND s.place IS NULL
    RETURNING s.bill_id
)

UPDATE bills
SET awaited_parts = NULL, is_stale = true
WHERE id IN (SELECT bill_id FROM placed_scopes)
