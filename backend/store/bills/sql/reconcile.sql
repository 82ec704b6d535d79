-- Matches a bill's charges to nodes, and writes all that follows from that: the billed cost of each
-- slice by hour and day, the times for which each node is billed, the charges that match no node,
-- and the bill's totals.
--
-- $1  the bill

-- The bill's charges that count.
--
-- A daily export ends today's charges at midnight, although it has only a part of the day, and does
-- not say which. Such a charge is unfinished, and is taken to end at the import.
WITH counted_charges AS (
    SELECT c.starts_at, c.service, c.instance, c.invoiced, c.amortised, s.currency, is_unfinished,
           CASE WHEN is_unfinished THEN b.created_at ELSE c.ends_at END AS ends_at
    FROM bills b
    JOIN bill_scopes s ON s.bill_id = b.id AND s.counts
    JOIN charges c ON c.scope_id = s.id
    CROSS JOIN LATERAL (
        SELECT c.starts_at < b.created_at AND b.created_at < c.ends_at AS is_unfinished
    ) at_import
    WHERE b.id = $1
),

-- Each charge with a number of its own, and with the nodes that it is for. This and the next step
-- are materialised, so that their subqueries run once for a charge, and not at each use.
charges_with_nodes AS MATERIALIZED (
    SELECT c.*,
           row_number() OVER () AS charge_number,
           CASE WHEN instance IS NOT NULL THEN coalesce(
               (SELECT array_agg(id) FROM node_charged(instance, c.starts_at) id),
               -- Azure bills a uniform scale set as one machine. The set's nodes of that time stand
               -- for it, or else any one of its nodes.
               (
                   SELECT coalesce(
                       array_agg(id) FILTER (
                           WHERE started_at < c.ends_at
                             AND coalesce(ended_at, 'infinity') > c.starts_at
                       ),
                       (array_agg(id))[1:1]
                   )
                   FROM nodes
                   WHERE instance LIKE '%/virtualmachinescalesets/%'
                     AND billing IS NOT NULL
                     -- The node's id starts with the set's id and '/'. That is written as a range,
                     -- which the index can find: '0' is the character after '/'.
                     AND lower(instance_id) ~>=~ (instance || '/')
                     AND lower(instance_id) ~<~ (instance || '0')
               )
           ) END AS node_ids
    FROM counted_charges c
),

-- A charge is matched if its first node has a compute line, which gives it slices. Unlike `EXISTS`,
-- a subquery with a limit is never planned as a hash of all cost lines.
judged_charges AS MATERIALIZED (
    SELECT c.*,
           (
               SELECT true
               FROM cost_lines
               WHERE node_id = c.node_ids[1] AND kind = 'compute'
               LIMIT 1
           ) IS NOT NULL AS is_matched
    FROM charges_with_nodes c
),

-- The parts of each matched charge's time in which its nodes ran, one for each compute line.
--
-- If they did not run then, the charge keeps its whole time, since `greatest` and `least` ignore
-- nulls. It takes the slices of the nearest line, and is not compared with the estimate.
charged_periods AS (
    SELECT c.charge_number, c.amortised, c.currency,
           line.slice_ids IS NOT NULL AND NOT c.is_unfinished AS is_compared,
           coalesce(
               line.slice_ids,
               (SELECT slice_ids FROM compute_line_at(c.node_ids[1], c.starts_at))
           ) AS slice_ids,
           greatest(c.starts_at, line.starts_at) AS starts_at,
           least(c.ends_at, line.ends_at) AS ends_at
    FROM judged_charges c
    LEFT JOIN LATERAL (
        SELECT slice_ids, starts_at, ends_at
        FROM cost_lines l
        WHERE l.node_id = ANY(c.node_ids)
          AND l.kind = 'compute'
          AND l.starts_at < c.ends_at
          AND greatest(l.starts_at, c.starts_at) < least(l.ends_at, c.ends_at)
        -- This makes the planner look up the lines of each charge by their nodes.
        OFFSET 0
    ) line ON true
    WHERE c.is_matched
),

-- Those periods cut at each full hour, with a running total of the charge's seconds.
charged_hours AS (
    SELECT p.*, hour, part.seconds,
           sum(part.seconds) OVER (
               PARTITION BY charge_number ORDER BY hour, slice_ids ROWS UNBOUNDED PRECEDING
           ) AS seconds_so_far,
           sum(part.seconds) OVER (PARTITION BY charge_number) AS all_seconds
    FROM charged_periods p
    CROSS JOIN generate_series(
        date_trunc('hour', starts_at), ends_at - interval '1 second', interval '1 hour'
    ) hour
    CROSS JOIN LATERAL (
        SELECT extract(
            epoch FROM least(ends_at, hour + interval '1 hour') - greatest(starts_at, hour)
        ) AS seconds
    ) part
),

-- Each hour's share of its charge. It is the difference of two rounded running totals, so the
-- shares add up to the charge exactly.
hourly_amounts AS (
    SELECT slice_ids, hour, currency, is_compared,
           round(amortised * seconds_so_far / all_seconds, 14)
               - round(amortised * (seconds_so_far - seconds) / all_seconds, 14) AS amount
    FROM charged_hours
),

-- Each share is added to every one of its slices, once by day and once by hour.
stored_buckets AS (
    INSERT INTO billed (bill_id, slice_id, is_daily, bucket, currency, is_compared, amount)
    SELECT $1, slice_id, is_daily,
           CASE WHEN is_daily THEN date_trunc('day', hour) ELSE hour END AS bucket,
           currency, is_compared, sum(amount)
    FROM hourly_amounts,
         unnest(slice_ids) slice_id,
         unnest('{true, false}'::boolean[]) is_daily
    GROUP BY slice_id, is_daily, bucket, currency, is_compared
),

-- The times for which each node is billed. Charges that touch or overlap make one span.
stored_spans AS (
    INSERT INTO billed_spans (bill_id, node_id, during)
    SELECT $1, node_id, unnest(range_agg(tstzrange(starts_at, ends_at)))
    FROM judged_charges, unnest(node_ids) node_id
    WHERE is_matched AND NOT is_unfinished
    GROUP BY node_id
),

-- The charges that match no node, summed by service and machine.
stored_unmatched AS (
    INSERT INTO unmatched (bill_id, service, instance, currency, amount)
    SELECT $1, service, instance, currency, sum(amortised)
    FROM judged_charges
    WHERE NOT is_matched
    GROUP BY service, instance, currency
),

-- The bill's totals in each currency. A charge without an end is a service's whole day.
totals AS (
    SELECT currency,
           min(starts_at) AS first_start,
           max(starts_at) AS last_start,
           max(coalesce(ends_at, starts_at + interval '1 day')) AS last_end,
           sum(invoiced) AS invoiced,
           sum(amortised) AS amortised,
           coalesce(sum(amortised) FILTER (WHERE is_matched), 0) AS matched
    FROM judged_charges
    GROUP BY currency
)

-- Each of the three totals is stored as the JSON of `Amounts`.
UPDATE bills
SET is_stale = false,
    (starts_at, last_at, ends_at, invoiced, amortised, matched) = (
        SELECT min(first_start),
               max(last_start),
               max(last_end),
               coalesce(jsonb_agg(
                   jsonb_build_object('currency', currency, 'amount', round(invoiced, 10)::text)
                   ORDER BY currency
               ), '[]'),
               coalesce(jsonb_agg(
                   jsonb_build_object('currency', currency, 'amount', round(amortised, 10)::text)
                   ORDER BY currency
               ), '[]'),
               coalesce(jsonb_agg(
                   jsonb_build_object('currency', currency, 'amount', round(matched, 10)::text)
                   ORDER BY currency
               ), '[]')
        FROM totals
    )
WHERE id = $1
