-- Gives a place to the scopes of the delivery $1 that have none. Where the delivery is there already, a further part
-- takes the same place, so that a late part of an old export cannot undo a newer one. Elsewhere it is the newest.
WITH placed AS (
    UPDATE bill_scopes s
    SET place = coalesce(
        (SELECT max(own.place) FROM overlapping_scopes(s) own WHERE own.delivery = $1),
        (SELECT coalesce(max(place), 0) + 1 FROM bill_scopes))
    WHERE s.delivery = $1 AND s.place IS NULL
    RETURNING s.bill_id
)
UPDATE bills SET awaited_parts = NULL, is_stale = true WHERE id IN (SELECT bill_id FROM placed)
