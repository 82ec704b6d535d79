-- Matches the charges that count of the bill $1 to nodes, and writes all that is derived from them.
WITH counted AS (
    -- A daily export ends today's charges at midnight, but has only a part of the day, and does not say which.
    SELECT c.starts_at, c.service, c.instance, c.invoiced, c.amortised, s.currency, is_unfinished,
           CASE WHEN is_unfinished THEN b.created_at ELSE c.ends_at END AS ends_at
    FROM bills b
    JOIN bill_scopes s ON s.bill_id = b.id AND s.counts
    JOIN charges c ON c.scope_id = s.id
    CROSS JOIN LATERAL (SELECT c.starts_at < b.created_at AND b.created_at < c.ends_at AS is_unfinished) at_import
    WHERE b.id = $1
), with_nodes AS MATERIALIZED (
    -- Azure bills a uniform scale set as one. Its nodes of that time stand for it, or else any one.
    SELECT c.*, row_number() OVER () AS number, CASE WHEN instance IS NOT NULL THEN coalesce(
        (SELECT array_agg(id) FROM node_charged(instance, c.starts_at) id),
        (SELECT coalesce(array_agg(id)
                             FILTER (WHERE started_at < c.ends_at AND coalesce(ended_at, 'infinity') > c.starts_at),
                         (array_agg(id))[1:1])
         FROM nodes
         WHERE instance LIKE '%/virtualmachinescalesets/%' AND billing IS NOT NULL
           AND lower(instance_id) ~>=~ (instance || '/') AND lower(instance_id) ~<~ (instance || '0'))
    ) END AS node_ids
    FROM counted c
), placed AS MATERIALIZED (
    SELECT c.*,
           (SELECT true FROM cost_lines WHERE node_id = c.node_ids[1] AND kind = 'compute' LIMIT 1) IS NOT NULL AS is_matched
    FROM with_nodes c
), stretches AS (
    -- A charge belongs to the time in which its nodes ran.
    -- If they did not, it keeps its own, and takes the nearest line's slices.
    SELECT c.number, c.amortised, c.currency,
           line.slice_ids IS NOT NULL AND NOT c.is_unfinished AS is_compared,
           coalesce(line.slice_ids, (SELECT slice_ids FROM compute_line_at(c.node_ids[1], c.starts_at))) AS slice_ids,
           greatest(c.starts_at, line.starts_at) AS starts_at,
           least(c.ends_at, line.ends_at) AS ends_at
    FROM placed c
    LEFT JOIN LATERAL (
        SELECT slice_ids, starts_at, ends_at FROM cost_lines l
        WHERE l.node_id = ANY(c.node_ids) AND l.kind = 'compute' AND l.starts_at < c.ends_at
          AND greatest(l.starts_at, c.starts_at) < least(l.ends_at, c.ends_at)
        OFFSET 0
    ) line ON true
    WHERE c.is_matched
), hours AS (
    SELECT s.*, hour, part.seconds,
           sum(part.seconds) OVER (PARTITION BY number ORDER BY hour, slice_ids ROWS UNBOUNDED PRECEDING)
               AS seconds_so_far,
           sum(part.seconds) OVER (PARTITION BY number) AS all_seconds
    FROM stretches s
    CROSS JOIN generate_series(date_trunc('hour', starts_at), ends_at - interval '1 second', interval '1 hour') hour
    CROSS JOIN LATERAL (
        SELECT extract(epoch FROM least(ends_at, hour + interval '1 hour') - greatest(starts_at, hour)) AS seconds
    ) part
), spread AS (
    -- Each hour gets the difference of two rounded running totals, so the hours add up to the charge exactly.
    SELECT slice_ids, hour, currency, is_compared,
           round(amortised * seconds_so_far / all_seconds, 14)
               - round(amortised * (seconds_so_far - seconds) / all_seconds, 14) AS amount
    FROM hours
), buckets AS (
    INSERT INTO billed (bill_id, slice_id, is_daily, bucket, currency, is_compared, amount)
    SELECT $1, slice_id, is_daily,
           CASE WHEN is_daily THEN date_trunc('day', hour) ELSE hour END,
           currency, is_compared, sum(amount)
    FROM spread, unnest(slice_ids) slice_id, unnest('{true, false}'::boolean[]) is_daily
    GROUP BY 2, 3, 4, 5, 6
), spans AS (
    INSERT INTO billed_spans (bill_id, node_id, during)
    SELECT $1, node_id, unnest(range_agg(tstzrange(starts_at, ends_at)))
    FROM placed, unnest(node_ids) node_id
    WHERE is_matched AND NOT is_unfinished
    GROUP BY node_id
), others AS (
    INSERT INTO unmatched (bill_id, service, instance, currency, amount)
    SELECT $1, service, instance, currency, sum(amortised) FROM placed WHERE NOT is_matched GROUP BY 2, 3, 4
), totals AS (
    SELECT currency,
           min(starts_at) AS first_start,
           max(starts_at) AS last_start,
           max(coalesce(ends_at, starts_at + interval '1 day')) AS last_end,
           sum(invoiced) AS invoiced,
           sum(amortised) AS amortised,
           coalesce(sum(amortised) FILTER (WHERE is_matched), 0) AS matched
    FROM placed GROUP BY currency
)
UPDATE bills
SET is_stale = false, (starts_at, last_at, ends_at, invoiced, amortised, matched) = (
    SELECT min(first_start), max(last_start), max(last_end),
           coalesce(jsonb_agg(jsonb_build_object('currency', currency, 'amount', round(invoiced, 10)::text)
                              ORDER BY currency), '[]'),
           coalesce(jsonb_agg(jsonb_build_object('currency', currency, 'amount', round(amortised, 10)::text)
                              ORDER BY currency), '[]'),
           coalesce(jsonb_agg(jsonb_build_object('currency', currency, 'amount', round(matched, 10)::text)
                              ORDER BY currency), '[]')
    FROM totals)
WHERE id = $1
