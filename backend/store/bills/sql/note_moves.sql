-- Asks for the bills to be matched again on which some new cost lines bear.
--
-- $1  the lines, as the same JSON that is about to be stored in `cost_lines`

-- Without any bill, the JSON is not even taken apart.
WITH new_lines AS (
    SELECT *
    FROM jsonb_to_recordset($1) AS line (
        node_id uuid, kind text, slice_ids uuid[], starts_at timestamptz, ends_at timestamptz
    )
    WHERE EXISTS (SELECT FROM bills)
)

INSERT INTO bill_rechecks (bill_id)

-- The bills with charges of a node that is new, or that moves to other slices.
SELECT s.bill_id
FROM nodes n
JOIN charges c
    ON c.instance IN (
        lower(n.instance_id),
        -- On Azure, the charges can be those of the node's scale set.
        regexp_replace(lower(n.instance_id), '/virtualmachines/\d+$', '')
    )
    -- A scale set's charges bear on a node only from the day on which the node started.
    AND (c.instance = lower(n.instance_id) OR c.starts_at >= date_trunc('day', n.started_at))
JOIN bill_scopes s ON s.id = c.scope_id AND s.replaced_by IS NULL
WHERE n.id IN (
    SELECT line.node_id
    FROM new_lines line
    WHERE NOT EXISTS (
        SELECT FROM cost_lines WHERE node_id = line.node_id AND slice_ids = line.slice_ids
    )
)

UNION

-- The bills of a node that turns out to have stopped within the time that it is billed for.
SELECT span.bill_id
FROM new_lines line
JOIN billed_spans span USING (node_id)
WHERE line.kind = 'compute' AND span.during @> line.ends_at
