-- The causes that are stored for some nodes, with the events that they cite and that have expired.
--
-- $1  the ids of the nodes
SELECT id,
       start_cause,
       end_cause,
       launched_for AS "launched_for: EndKind",
       ARRAY(
           SELECT event_id
           FROM citations
           WHERE node_id = nodes.id
             -- `OFFSET 0` keeps this a look-up by id, where a join might read all events.
             AND NOT EXISTS (SELECT FROM events WHERE id = event_id OFFSET 0)
       ) AS "lost_events!"
FROM nodes
WHERE id = ANY($1)
