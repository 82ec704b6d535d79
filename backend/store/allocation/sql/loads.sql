-- For some nodes: their cost lines in a range, and the pods that ran on them then. A cluster's fees
-- come as a row without a node.
--
-- $1  the clusters whose lines are wanted
-- $2  the start of the range
-- $3  the end of the range
-- $4  the level of the slices to name
-- $5  the only slices that are wanted, or null for all
-- $6  null, or else the only nodes that are wanted, beside the fees of the clusters
-- $7  for each of those nodes, the start of a range of its own
-- $8  for each of those nodes, the end of that range

-- The wanted lines, each with the range that it is cut to. An open end is matched as the indexes
-- spell it, here and below.
WITH wanted_lines AS (
    SELECT l.*, $2::timestamptz AS since, $3::timestamptz AS until
    FROM accrued_lines l
    WHERE cluster_id = ANY($1)
      AND ($6::uuid[] IS NULL OR node_id IS NULL)
      AND tstzrange(starts_at, ends_at) && tstzrange($2, $3)
      AND coalesce(ends_at, 'infinity') > $2

    UNION ALL

    SELECT l.*, since, until
    FROM unnest($6, $7::timestamptz[], $8::timestamptz[]) AS wanted (node_id, since, until)
    JOIN accrued_lines l USING (node_id)
),

-- Each node's lines, with the time that they cover. Decimals go as text, to stay exact.
node_lines AS (
    SELECT cluster_id, node_id,
           min(cut.starts_at) AS since,
           max(cut.ends_at) AS until,
           json_agg(json_build_object(
               'slice', slice_ids[$4],
               'currency', currency,
               'from', cut.starts_at,
               'to', cut.ends_at,
               'kind', kind,
               'rate', rate::text,
               'saving', saving::text,
               'basis', basis,
               'cpu_millis', cpu_millis,
               'memory_bytes', memory_bytes,
               'gpus', gpus,
               'gpu_offer', gpu_offer,
               'cpu_rate', cpu_rate::text,
               'memory_rate', memory_rate::text,
               'gpu_rate', gpu_rate::text
           )) AS lines
    FROM wanted_lines
    CROSS JOIN LATERAL (
        SELECT greatest(starts_at, since) AS starts_at, least(accrued_to, until) AS ends_at
    ) cut
    WHERE cut.starts_at < cut.ends_at AND ($5::uuid[] IS NULL OR slice_ids[$4] = ANY($5))
    GROUP BY cluster_id, node_id
),

-- What is known of each cluster's pods. From `blind_from` on they are no longer watched. It is
-- materialised, so that this is worked out once for a cluster, and not for each node.
pod_coverage AS MATERIALIZED (
    SELECT l.cluster_id,
           pods_summed_until,
           coalesce(pods_packed_until, '-infinity') AS packed_until,
           blind_from,
           (
               SELECT coalesce(json_agg(json_build_object('from', starts_at, 'to', ends_at)), '[]')
               FROM (
                   SELECT greatest(starts_at, $2) AS starts_at, ends_at
                   FROM gaps
                   WHERE cluster_id = l.cluster_id AND resource = 'pods'
                     AND ends_at > $2 AND coalesce(starts_at < $3, true)
                   UNION ALL
                   SELECT blind_from, $3 WHERE blind_from < $3
               ) gap
           ) AS unwatched
    FROM ledgers l
    LEFT JOIN watches w ON w.cluster_id = l.cluster_id AND resource = 'pods'
    CROSS JOIN LATERAL (
        SELECT CASE WHEN state = 'ok' THEN $3 ELSE least(greatest(watched_until, $2), $3) END
    ) AS blind (blind_from)
    WHERE l.cluster_id IN (SELECT cluster_id FROM node_lines)
)

SELECT node_lines.cluster_id AS "cluster!: ClusterId",
       node_id IS NOT NULL AS "is_of_node!",
       n.provisioner AS "provisioner?: Provisioner",
       n.registered_at IS NOT NULL AS "has_joined!",
       n.cpu_millis AS "cpu_millis?",
       n.memory_bytes AS "memory_bytes?",
       n.gpus AS "gpu_cards?",
       n.gpu_slots AS "gpu_slots?",
       n.gpu_slices AS "gpu_slices?",
       lines AS "lines!: Json<Vec<LineRow>>",
       unwatched AS "unwatched!: Json<Vec<Range>>",
       pods_summed_until AS "averaged_until?",

       -- The runs of its pods, under the names that an admin's rules give them.
       ARRAY(
           SELECT ROW(
               (run).pod_id, (run).owner_id, coalesce(by_rule, (run).workload),
               cut.starts_at, cut.ends_at,
               (run).cpu_millis, (run).memory_bytes, (run).gpus, (run).gpu_slices,
               (run).gpu_parts, (run).gpu_percent, (run).claims_devices
           )::pod_run
           FROM objects o

           -- A pod knows its Node only by name. Of the Nodes that have had one name, each has the
           -- pods until the next is made, and the first also has those from before it was made.
           CROSS JOIN LATERAL (
               SELECT greatest(since, max(o.created_at) FILTER (WHERE is_older)) AS since,
                      least(until, min(created_at) FILTER (WHERE NOT is_older)) AS until
               FROM objects namesake
               CROSS JOIN LATERAL (
                   SELECT (created_at, coalesce(gone_at, 'infinity'), id)
                        < (o.created_at, coalesce(o.gone_at, 'infinity'), o.id) AS is_older
               ) age
               WHERE cluster_id = o.cluster_id AND name = o.name
                 AND resource = 'nodes' AND id <> o.id
           ) turn

           CROSS JOIN LATERAL (
               SELECT latest_run(p) AS run
               FROM pods p
               WHERE cluster_id = o.cluster_id AND node_name = o.name
                 AND coalesce(ended_at, 'infinity') >= greatest(turn.since, packed_until)
                 AND coalesce(run_since, scheduled_at) < turn.until

               UNION ALL

               SELECT run
               FROM earlier_runs
               WHERE cluster_id = o.cluster_id AND node_name = o.name
                 AND (run).ends_at > turn.since AND (run).starts_at < turn.until

               UNION ALL

               SELECT unnest(runs)
               FROM packed_runs
               WHERE cluster_id = o.cluster_id AND node_name = o.name
                 AND ends_at > turn.since AND starts_at < turn.until
               -- `OFFSET 0` makes the planner look up each Node's runs.
               OFFSET 0
           ) runs

           CROSS JOIN LATERAL (
               SELECT greatest((run).starts_at, turn.since) AS starts_at,
                      least(coalesce((run).ends_at, blind_from), turn.until) AS ends_at
           ) cut
           LEFT JOIN LATERAL workload_by_rule((run).workload, (run).owner_id) AS by_rule ON true
           WHERE o.node_id = n.id AND o.resource = 'nodes' AND cut.starts_at < cut.ends_at
       ) AS "runs!: Vec<RunRow>",

       -- Its workloads' average shares in the time for which no runs were kept. No average is longer
       -- than a day.
       (
           SELECT json_agg(json_build_object(
               'workload', coalesce(by_rule, workload),
               'from', starts_at,
               'to', ends_at,
               'fraction', fraction
           ))
           FROM objects o
           JOIN pod_sums ON object_id = o.id
           CROSS JOIN jsonb_each(shares) AS share (workload, fraction)
           LEFT JOIN LATERAL workload_by_rule(workload, NULL) AS by_rule ON true
           WHERE pods_summed_until > since
             AND o.node_id = n.id
             AND starts_at > since - interval '1 day' AND starts_at < until
       ) AS "averages?: Json<Vec<AverageRow>>"
FROM node_lines
JOIN pod_coverage USING (cluster_id)
LEFT JOIN nodes n ON n.id = node_id
