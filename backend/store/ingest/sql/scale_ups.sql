-- The autoscaler's scale-ups that could have brought some nodes, oldest first.
--
-- $1  the cluster
-- $2  when each of the nodes joined
-- $3  how many seconds before a node joined a scale-up may have been last reported
-- $4  how many seconds after a node joined a scale-up may have begun, since clocks differ
SELECT id, body AS event
FROM events
WHERE id IN (
    SELECT e.id
    FROM unnest($2::timestamptz[]) AS joined_at
    JOIN events e
      ON e.cluster_id = $1
     AND e.scale_up
     -- A repeat moves `last_at` on. The day only bounds the scan of the index `events_scale_up`.
     AND e.last_at BETWEEN joined_at - make_interval(secs => $3) AND joined_at + interval '1 day'
     AND e.at <= joined_at + make_interval(secs => $4)
)
ORDER BY at, id
