-- The times from $3 to $4 at which one of the resources $2 was not watched, for each of the clusters $1.
SELECT
    c.id,
    known.until AS "until!",
    (
        SELECT coalesce(json_agg(ARRAY[greatest(starts_at, $3), least(ends_at, $4)]), '[]')
        FROM (
            -- The gaps that have ended. The one before first contact has no start.
            SELECT starts_at, ends_at
            FROM gaps
            WHERE cluster_id = c.id AND resource = ANY($2) AND ends_at > $3 AND coalesce(starts_at < $4, true)
            UNION ALL
            -- The gap that still lasts. A sound watch lags by a few seconds; one that lags more has lost its collector.
            SELECT w.watched_until, known.until
            FROM unnest($2::text[]) wanted (resource)
            LEFT JOIN watches w ON w.cluster_id = c.id AND w.resource = wanted.resource
            WHERE coalesce(w.watched_until < known.until - interval '1 minute', true)
               OR c.archived_at IS NULL AND (w.state <> 'ok' OR c.problem IS NOT NULL)
        ) gap
    ) AS "gaps!: Json<Vec<Range>>"
FROM clusters c
CROSS JOIN LATERAL (SELECT least(c.archived_at, $5) AS until) known
-- A cluster that was archived without ever being reached was connected by mistake.
WHERE c.id = ANY($1) AND (c.archived_at IS NULL OR c.first_contact_at IS NOT NULL)
