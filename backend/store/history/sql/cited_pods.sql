-- The pods that the start cause of the node $1 cites. $2 holds the events that it cites.
WITH cited AS (
    -- An event names its pod even if the pod itself was never seen.
    SELECT subject_id AS id, body #>> '{subject,namespace}' AS namespace, body #>> '{subject,name}' AS name
    FROM events WHERE id = ANY($2) AND body #>> '{subject,kind}' = 'Pod'
    UNION
    SELECT id, namespace, name FROM pod_citations JOIN pods ON id = pod_id WHERE node_id = $1
)
SELECT cited.namespace, cited.name AS "name!", owner_kind, owner_name, cpu_millis, memory_bytes,
       extract(epoch FROM scheduled_at - created_at)::bigint AS seconds_waited
FROM cited LEFT JOIN pods USING (id)
ORDER BY cited.namespace, cited.name
