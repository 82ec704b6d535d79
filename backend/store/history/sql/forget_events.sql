-- Deletes a batch of the old events that no cause cites.
--
-- $1  the time before which an event is old
DELETE FROM events
WHERE id IN (
    SELECT id
    FROM events e
    WHERE e.last_at < $1
      AND NOT EXISTS (SELECT FROM citations WHERE event_id = e.id)
      -- The end of a node that is still draining may yet cite the events around its drain.
      AND NOT EXISTS (
          SELECT
          FROM objects o
          JOIN nodes n ON n.id = o.node_id
          WHERE o.id = e.object_id
            AND n.ended_at IS NULL
            AND e.last_at > n.draining_at - interval '1 hour'
      )
    LIMIT 5000
)
