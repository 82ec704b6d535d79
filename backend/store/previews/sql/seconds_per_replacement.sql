-- How long it takes a cluster to replace a node: the median of its recent nodes' time to become
-- ready plus their time to drain. It is null if no node has been seen to do both.
--
-- $1  the cluster
SELECT percentile_disc(0.5) WITHIN GROUP (
    ORDER BY seconds_to_ready + extract(epoch FROM ended_at - draining_at)::bigint
)
FROM (
    SELECT seconds_to_ready, draining_at, ended_at
    FROM nodes
    -- A node with `ended_after` went while nobody watched, so its drain was not timed.
    WHERE cluster_id = $1 AND ended_after IS NULL AND ended_at > draining_at
    ORDER BY started_at DESC
    LIMIT 200
) recent_nodes
