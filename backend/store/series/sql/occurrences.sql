-- Counts the launches, removals or failures in a range, by bucket and by the facts that are needed.
--
-- $1      the metric: `terminations`, `launch_failures`, `time_to_ready`, or else launches
-- $2, $3  the range
-- $4      the length of a bucket, as a unit of `date_trunc`, or null for a single bucket
-- $5      the dimensions that are needed
-- $6      the most rows
--
-- The planner knows these values, so it keeps only one side of the UNION and of each CASE.

-- Each thing that the metric counts, with its time and all of its facts.
WITH occurrences AS (
    SELECT CASE WHEN $1 = 'terminations' THEN ended_at ELSE started_at END AS at,
           cluster_id,
           pool_id,
           NULL AS node_group,
           provisioner, cloud, region, zone, instance_type, capacity_type, image,
           CASE WHEN $1 = 'terminations' THEN end_kind ELSE start_kind END AS cause,
           seconds_to_ready
    FROM nodes
    WHERE $1 <> 'launch_failures' AND ($1 <> 'time_to_ready' OR seconds_to_ready IS NOT NULL)

    UNION ALL

    SELECT f.at,
           f.cluster_id,
           -- A failure that has no node names an autoscaler's group, which may be a known pool.
           coalesce(n.pool_id, (
               SELECT id FROM pools
               WHERE cluster_id = f.cluster_id AND name = f.pool
               ORDER BY id
               LIMIT 1
           )) AS pool_id,
           f.pool AS node_group,
           n.provisioner,
           coalesce(n.cloud, cluster_place.cloud) AS cloud,
           coalesce(n.region, cluster_place.region) AS region,
           f.zone, f.instance_type, f.capacity_type, n.image,
           f.kind AS cause,
           NULL AS seconds_to_ready
    FROM failures f
    LEFT JOIN nodes n ON n.id = f.node_id
    -- A launch that never got a place counts where its cluster's newest node is.
    LEFT JOIN LATERAL (
        SELECT cloud, region FROM nodes
        WHERE cluster_id = f.cluster_id AND region IS NOT NULL
        ORDER BY started_at DESC
        LIMIT 1
    ) cluster_place ON true
    WHERE $1 = 'launch_failures'
),

-- One row for each bucket and set of facts. A fact that is not needed is null, and splits no group.
counts AS (
    SELECT CASE WHEN $4::text IS NULL THEN $2 ELSE date_trunc($4, at) END AS at,
           CASE WHEN 'cluster' = ANY($5) THEN cluster_id END AS cluster_id,
           CASE WHEN 'pool' = ANY($5) THEN pool_id END AS pool_id,
           CASE WHEN 'pool' = ANY($5) THEN node_group END AS node_group,
           CASE WHEN 'provisioner' = ANY($5) THEN provisioner END AS provisioner,
           CASE WHEN 'cloud' = ANY($5) THEN cloud END AS cloud,
           CASE WHEN 'region' = ANY($5) THEN region END AS region,
           CASE WHEN 'zone' = ANY($5) THEN zone END AS zone,
           CASE WHEN 'instance_type' = ANY($5) THEN instance_type END AS instance_type,
           CASE WHEN 'capacity_type' = ANY($5) THEN capacity_type END AS capacity_type,
           CASE WHEN 'image' = ANY($5) THEN image END AS image,
           CASE WHEN 'cause' = ANY($5) THEN cause END AS cause,
           count(*) AS count,
           array_agg(seconds_to_ready) FILTER (WHERE $1 = 'time_to_ready') AS seconds
    FROM occurrences
    WHERE at >= $2 AND at < $3
    -- These are positions, because a name would mean the column of `occurrences`.
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
)

SELECT counts.at AS "at!",
       counts.count AS "count!",
       coalesce(counts.seconds, '{}') AS "seconds_to_ready!",
       -- The facts are the other columns of `counts`, and the names of the cluster and the pool.
       jsonb_strip_nulls(
           (to_jsonb(counts) - '{at,count,seconds}'::text[]) || jsonb_build_object(
               'cluster', c.name,
               'pool', coalesce(p.name, counts.node_group),
               'pool_name', coalesce(p.name, counts.node_group)
           )
       ) AS "facts!"
FROM counts
LEFT JOIN clusters c ON c.id = counts.cluster_id
LEFT JOIN pools p ON p.id = counts.pool_id
LIMIT $6
