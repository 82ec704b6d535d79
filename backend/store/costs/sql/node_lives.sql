-- What churn needs to know of some machines within a range, as the JSON of a `Life`.
--
-- $1        the ids of the pools as a JSON array, or JSON's null for all
-- $2        the start of the range
-- $3        the end of the range
-- $4 to $7  one array for each column of the searches below, which find the machines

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

    'started_at', started_at,
    'ended_at', n.ended_at,

    -- It was seen to end without having joined, or is stuck by now.
    'never_joined', registered_at IS NULL AND coalesce(
        (n.ended_at IS NOT NULL AND ended_after IS NULL) OR trouble_at <= now(),
        false
    ),

    -- A control plane is not meant to run workloads.
    'never_used', coalesce(role NOT IN ('manager', 'controller', 'swarm-only'), true)
        AND registered_at IS NOT NULL
        AND coalesce(never_used(found.n), false),

    -- A launch that has not become ready is booting throughout.
    'booted_at', CASE
        WHEN seconds_to_ready IS NOT NULL THEN ready_at
        WHEN ready_at IS NULL AND (requested_at IS NOT NULL OR trouble = 'stuck') THEN $3::timestamptz + interval '1 day'
    END,
    'draining_at', draining_at,
    'twin_ended_at', (SELECT ended_at FROM twins WHERE new_id = n.id),
    'has_twin', EXISTS (SELECT FROM twins WHERE old_id = n.id),

    -- Its lines, cut to the range. Each is an array with the fields of a `Line` in order. The rest
    -- of a minimum billing period counts whole, in the range in which it begins.
    'lines', (
        SELECT coalesce(json_agg(json_build_array(
            ARRAY[
                greatest(starts_at, $2),
                CASE WHEN kind = 'minimum' THEN accrued_to ELSE least(accrued_to, $3) END
            ],
            kind = 'compute',
            rate::text,
            currency,
            is_guess(basis)
        )), '[]')
        FROM accrued_lines
        WHERE node_id = n.id AND starts_at < $3 AND accrued_to > $2
    )
) AS "life!: Json<Life>"
FROM unnest($4::uuid[], $5::timestamptz[], $6::timestamptz[], $7::timestamptz[])
    AS search (cluster_id, ended_since, ended_before, started_before)
-- A live node has no end, as the index `nodes_lifetime` spells it. A search without `ended_before`
-- finds those too. `OFFSET 0` makes the planner follow that index for each search.
CROSS JOIN LATERAL (
    SELECT n
    FROM nodes n
    WHERE cluster_id = search.cluster_id
      AND coalesce(ended_at, 'infinity')
          BETWEEN ended_since AND coalesce(ended_before - interval '1 microsecond', 'infinity')
      AND started_at < started_before
    OFFSET 0
) found
CROSS JOIN LATERAL (SELECT (found.n).*) n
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
WHERE is_among(n.pool_id, ids_of($1)) AND billing IS NOT NULL
