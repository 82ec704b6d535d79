-- The pods that a node's start cause cites, each with how long it waited for a node.
--
-- $1  the node
-- $2  the ids of the events that its start cause cites

-- The pods that are cited through an event, or directly.
WITH cited_pods AS (
    -- An event names its pod even if the pod itself was never seen.
    SELECT subject_id AS id,
           body #>> '{subject,namespace}' AS namespace,
           body #>> '{subject,name}' AS name
    FROM events
    WHERE id = ANY($2) AND body #>> '{subject,kind}' = 'Pod'

    UNION

    SELECT id, namespace, name
    FROM pod_citations
    JOIN pods ON id = pod_id
    WHERE node_id = $1
)

SELECT cited_pods.namespace,
       cited_pods.name AS "name!",
       owner_kind, owner_name, cpu_millis, memory_bytes,
       extract(epoch FROM scheduled_at - created_at)::bigint AS seconds_waited
FROM cited_pods
LEFT JOIN pods USING (id)
ORDER BY cited_pods.namespace, cited_pods.name
