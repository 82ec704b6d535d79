-- Takes some queued nodes of one cluster, live ones first, and hides them from other processes for
-- a while.
--
-- $1  the most nodes to take
--
-- `ANY(ARRAY(...))` makes the planner look the ids up, where `IN` might join with the whole queue.

-- The part of the queue to take from: one cluster's live nodes, or else one cluster's ended ones.
WITH next_part AS (
    SELECT is_live, cluster_id
    FROM reprice_queue
    WHERE taken_until < now()
    ORDER BY is_live DESC
    LIMIT 1
),

-- The nodes to take.
next_nodes AS (
    SELECT node_id
    FROM reprice_queue JOIN next_part USING (is_live, cluster_id)
    WHERE taken_until < now()
    LIMIT $1
),

-- Their requests that no other process has. A node may be queued more than once, and one pricing
-- serves for all of its requests.
free_requests AS (
    SELECT id
    FROM reprice_queue
    WHERE node_id = ANY(ARRAY(TABLE next_nodes)) AND taken_until < now()
    FOR UPDATE SKIP LOCKED
)

UPDATE reprice_queue SET taken_until = now() + interval '10 seconds'
WHERE id = ANY(ARRAY(TABLE free_requests))
RETURNING id, cluster_id AS "cluster: ClusterId", node_id AS "node: NodeId", since
