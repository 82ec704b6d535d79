-- For each node of the matching slices: its size, its cost lines in a range, and the pods that ran
-- on it. A cluster's fees come as a row without a node.
--
-- $1  the filter: the allowed values of each dimension
-- $2  the level of the slices
-- $3  the dimensions to group by
-- $4  the start of the range
-- $5  the end of the range
--
-- Lines, runs and shares are JSON arrays with the fields of `Line`, `RunRow` and `Share` in order.
-- A fleet has many of them, and objects would repeat every field's name.

-- The slices of the level, each with all of its attributes. Clusters and pools go by id.
WITH described_slices AS (
    SELECT s.*,
           attributes || jsonb_build_object(
               'cluster', c.id, 'pool', pool_id, 'pool_name', attributes -> 'pool'
           ) AS all_attributes
    FROM slices s JOIN clusters c ON c.id = s.cluster_id
    WHERE level = $2
),

-- The slices that the filter matches. `NOT EXISTS` would say the same as `bool_and`, but the
-- planner would then expect almost no slice to be left.
chosen_slices AS MATERIALIZED (
    SELECT id, cluster_id, currency, all_attributes
    FROM described_slices
    WHERE $1::jsonb = '{}' OR (
        SELECT bool_and(allowed @> jsonb_build_array(all_attributes -> dimension))
        FROM jsonb_each($1) AS filter (dimension, allowed)
    )
),

-- Each chosen slice with its group: its values of the dimensions.
grouped_slices AS MATERIALIZED (
    SELECT id,
           ARRAY(
               SELECT all_attributes ->> name
               FROM unnest($3::text[]) WITH ORDINALITY AS dimension (name, place)
               ORDER BY place
           ) AS group_values
    FROM chosen_slices
),

-- Each node's lines in those slices, cut to the range. Decimals go as text, to stay exact.
node_lines AS (
    SELECT cluster_id, node_id,
           json_agg(json_build_array(
               group_values,
               currency,
               ARRAY[greatest(starts_at, $4), least(accrued_to, $5)],
               kind = 'compute',
               coalesce(rate, 0)::text,
               coalesce(saving, 0)::text,
               is_guess(basis)
           )) AS lines
    FROM accrued_lines
    JOIN grouped_slices ON id = slice_ids[$2]
    WHERE tstzrange(starts_at, ends_at) && tstzrange($4, $5)
      AND greatest(starts_at, $4) < least(accrued_to, $5)
    GROUP BY cluster_id, node_id
),

-- For each cluster, what is known of its pods in the range. Before `runs_since` only sums are kept,
-- and from `blind_from` on the pods are no longer watched. It is materialised, so that this is
-- worked out once for a cluster, and not for each node.
pod_coverage AS MATERIALIZED (
    SELECT l.cluster_id,
           greatest(pods_summed_until, $4) AS runs_since,
           blind_from,
           (
               SELECT coalesce(json_agg(ARRAY[greatest(starts_at, $4), ends_at]), '[]')
               FROM (
                   SELECT starts_at, ends_at
                   FROM gaps
                   WHERE cluster_id = l.cluster_id AND resource = 'pods' AND ends_at > $4
                   UNION ALL
                   SELECT blind_from, $5 WHERE blind_from < $5
               ) gap
           ) AS unwatched
    FROM ledgers l
    LEFT JOIN watches w ON w.cluster_id = l.cluster_id AND resource = 'pods'
    CROSS JOIN LATERAL (
        SELECT CASE WHEN state = 'ok' THEN $5 ELSE least(greatest(watched_until, $4), $5) END
    ) AS blind (blind_from)
)

SELECT n.id AS "node?: NodeId",
       n.provisioner AS "provisioner?: Provisioner",
       n.registered_at IS NOT NULL AS "has_joined!",
       n.cpu_millis AS "cpu_millis?",
       n.memory_bytes AS "memory_bytes?",
       n.gpus AS "gpu_cards?",
       n.gpu_slots AS "gpu_slots?",
       n.gpu_slices AS "gpu_slices?",
       lines AS "lines!: Json<Vec<Line>>",
       unwatched AS "unwatched!: Json<Vec<Range>>",

       -- The runs of its pods, cut to the time for which runs are kept and were watched.
       (
           SELECT coalesce(json_agg(json_build_array(
               workload, during, p.cpu_millis, p.memory_bytes, p.gpus, p.gpu_slices
           )), '[]')
           FROM objects o
           JOIN pods p ON object_id = o.id
           CROSS JOIN LATERAL (
               SELECT ARRAY[
                   greatest(scheduled_at, runs_since),
                   least(coalesce(p.ended_at, blind_from), $5)
               ] AS during
           ) run
           WHERE o.node_id = n.id
             -- A running pod is matched as the index `pods_object` spells it.
             AND coalesce(p.ended_at, 'infinity') > runs_since
             AND during[1] < during[2]
       ) AS "runs!: Json<Vec<RunRow>>",

       -- Its workloads' shares in the time before that. No sum is longer than a day.
       (
           SELECT coalesce(
               json_agg(json_build_array(workload, ARRAY[starts_at, ends_at], fraction)), '[]'
           )
           FROM objects o
           JOIN pod_sums ON object_id = o.id
           CROSS JOIN jsonb_each(shares) AS share (workload, fraction)
           WHERE runs_since > $4
             AND o.node_id = n.id
             AND starts_at > $4 - interval '1 day' AND starts_at < $5
       ) AS "summed!: Json<Vec<Share>>"
FROM node_lines
JOIN pod_coverage USING (cluster_id)
LEFT JOIN nodes n ON n.id = node_id
