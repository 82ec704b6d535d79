-- How far the rollups of some clusters can be relied on.
--
-- $1  the ids of the clusters
-- $2  the format of the rollups that this release reads
SELECT wanted.id AS "cluster!: ClusterId",
       allocated_until AS "allocated_until?",
       of_nodes.watched_until AS "accrued_until?",

       (
           SELECT coalesce(json_agg(json_build_object(
               'from', starts_at, 'to', least(ends_at, allocated_until)
           )), '[]')
           FROM stale_spans
           WHERE cluster_id = wanted.id AND starts_at < allocated_until
       ) AS "stale!: Json<Vec<Range>>",

       -- The rest of a minimum billing period lies ahead of what has been watched. An open end is
       -- matched as the index `cost_lines_end` spells it.
       coalesce(of_nodes.watched_until > allocated_until, true) OR EXISTS (
           SELECT FROM cost_lines
           WHERE cluster_id = wanted.id AND NOT is_live
             AND coalesce(ends_at, 'infinity') > allocated_until
       ) AS "has_later_costs!",

       pods_watched(wanted.id, allocated_until - interval '1 second', NULL)
           AS "has_watched_pods_since!"
FROM unnest($1::uuid[]) AS wanted (id)
LEFT JOIN allocations a ON a.cluster_id = wanted.id AND format = $2
LEFT JOIN watches of_nodes ON of_nodes.cluster_id = wanted.id AND resource = 'nodes'
