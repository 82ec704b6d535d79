-- For each of some clusters, the times within a range at which a resource was not watched.
--
-- $1      the ids of the clusters
-- $2      the resources, of which any one makes a gap
-- $3, $4  the range
-- $5      the present
SELECT
    c.id,
    known.until AS "until!",
    (
        SELECT coalesce(
            json_agg(json_build_object('from', greatest(starts_at, $3), 'to', least(ends_at, $4))),
            '[]'
        )
        FROM (
            -- The gaps that have ended. The one before first contact has no start.
            SELECT starts_at, ends_at
            FROM gaps
            WHERE cluster_id = c.id
              AND resource = ANY($2)
              AND ends_at > $3
              AND coalesce(starts_at < $4, true)

            UNION ALL

            -- The gaps that still last. A sound watch lags by a few seconds, so one that lags by a
            -- minute has lost its collector.
            SELECT w.watched_until, known.until
            FROM unnest($2::text[]) wanted (resource)
            LEFT JOIN watches w ON w.cluster_id = c.id AND w.resource = wanted.resource
            WHERE coalesce(w.watched_until < known.until - interval '1 minute', true)
               OR (c.archived_at IS NULL AND (w.state <> 'ok' OR c.problem IS NOT NULL))
        ) gap
    ) AS "gaps!: Json<Vec<Range>>"
FROM clusters c
-- A cluster's history ends when it is archived.
CROSS JOIN LATERAL (SELECT least(c.archived_at, $5) AS until) known
WHERE c.id = ANY($1)
  -- A cluster that was archived without ever being reached was connected by mistake.
  AND (c.archived_at IS NULL OR c.first_contact_at IS NOT NULL)
