-- Takes up to $1 queued nodes of one cluster, live ones first, and hides them from other processes for a while.
WITH first AS (
    SELECT is_live, cluster_id FROM reprice_queue WHERE taken_until < now() ORDER BY is_live DESC LIMIT 1
),

chosen AS (
    SELECT node_id FROM reprice_queue JOIN first USING (is_live, cluster_id) WHERE taken_until < now() LIMIT $1
),

-- A node may be queued more than once, and one pricing serves for all of its rows.
free AS (
    SELECT id FROM reprice_queue
    WHERE node_id = ANY(ARRAY(TABLE chosen)) AND taken_until < now()
    FOR UPDATE SKIP LOCKED
)

UPDATE reprice_queue SET taken_until = now() + interval '10 seconds'
WHERE id = ANY(ARRAY(TABLE free))
RETURNING id, cluster_id AS "cluster: ClusterId", node_id AS "node: NodeId", since
