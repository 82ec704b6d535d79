-- The rollups of some spans of time, each with the number of its span, which counts from 1.
--
-- $1 to $5  one array for each of the spans' columns, in the order below
-- $6        the only namespaces that are wanted, or null for all
SELECT span.number AS "span!", bucket AS "bucket!", body AS "body!"
FROM unnest($1::uuid[], $2::text[], $3::text[], $4::timestamptz[], $5::timestamptz[])
    WITH ORDINALITY AS span (cluster_id, detail, period, since, until, number)
CROSS JOIN LATERAL (
    SELECT bucket, body
    FROM pod_rollups
    WHERE cluster_id = span.cluster_id AND detail = span.detail AND period = span.period
      AND bucket >= since AND bucket < until
      -- A rollup by namespace has all namespaces in one row, under the empty name.
      AND ($6::text[] IS NULL OR namespace = ANY($6) OR namespace = '')
    -- `OFFSET 0` makes the planner look up each span's rows, and not read them all.
    OFFSET 0
) rollup
