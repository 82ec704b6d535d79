-- What churn needs to know of each machine that ran within a range, as the JSON of a `Life`.
--
-- $1  the ids of the clusters as a JSON array, or JSON's null for all
-- $2  the ids of the pools, likewise
-- $3  the start of the range
-- $4  the end of the range

-- The replacements of one node by one of the same type and capacity type. A node that replaced
-- several is a consolidation, and no twin. It is not materialised, so that each use below looks up
-- only its own node.
WITH twins AS NOT MATERIALIZED (
    SELECT old_id, new_id, old.ended_at
    FROM replacements r
    JOIN nodes old ON old.id = old_id
    JOIN nodes new ON new.id = new_id
    WHERE (old.instance_type, old.capacity_type) = (new.instance_type, new.capacity_type)
      AND NOT EXISTS (SELECT FROM replacements WHERE new_id = r.new_id AND old_id <> r.old_id)
)

SELECT json_build_object(
    'node', json_build_object('id', n.id, 'name', coalesce(n.claim_name, n.name)),
    'cohort', json_build_object(
        'cluster', c.name,
        'cluster_id', c.id,
        'pool', p.name,
        'pool_id', p.id,
        'template', template.name,
        'revision', template.revision
    ),

    -- It was seen to end without having joined, or is stuck by now.
    'never_joined', registered_at IS NULL AND coalesce(
        (n.ended_at IS NOT NULL AND ended_after IS NULL) OR trouble_at <= now(),
        false
    ),

    -- A control plane is not meant to run workloads.
    'never_used', coalesce(role NOT IN ('manager', 'controller', 'swarm-only'), true)
        AND registered_at IS NOT NULL
        AND coalesce(never_used(n), false),

    -- A launch that has not become ready is booting up to the end of the range.
    'booted_at', CASE
        WHEN seconds_to_ready IS NOT NULL THEN ready_at
        WHEN ready_at IS NULL AND (requested_at IS NOT NULL OR trouble = 'stuck') THEN $4
    END,
    'draining_at', draining_at,
    'twin_ended_at', (SELECT ended_at FROM twins WHERE new_id = n.id),
    'has_twin', EXISTS (SELECT FROM twins WHERE old_id = n.id),

    -- Its lines, cut to the range. Each is an array with the fields of a `Line` in order.
    'lines', (
        SELECT coalesce(json_agg(json_build_array(
            ARRAY[greatest(starts_at, $3), least(accrued_to, $4)],
            kind = 'compute',
            rate::text,
            currency,
            is_guess(basis)
        )), '[]')
        FROM accrued_lines
        WHERE node_id = n.id AND starts_at < $4 AND accrued_to > $3
    )
) AS "life!: Json<Life>"
FROM nodes n
JOIN clusters c ON c.id = n.cluster_id
LEFT JOIN pools p ON p.id = n.pool_id
-- The node's class, or else its pool's template.
LEFT JOIN LATERAL (
    SELECT name, revision
    FROM node_templates
    WHERE node_id = n.id
    ORDER BY kind IN ('NodePool', 'Provisioner')
    LIMIT 1
) template ON true
WHERE is_among(n.cluster_id, ids_of($1))
  AND is_among(n.pool_id, ids_of($2))
  AND (n.ended_at IS NULL OR n.ended_at > $3)
  AND started_at < $4
  AND billing IS NOT NULL
