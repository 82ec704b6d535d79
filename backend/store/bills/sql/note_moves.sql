-- Marks the bills that the new cost lines $1 bear on.
WITH lines AS (
    SELECT * FROM jsonb_to_recordset($1)
        line (node_id uuid, kind text, slice_ids uuid[], starts_at timestamptz, ends_at timestamptz)
    WHERE EXISTS (SELECT FROM bills)
)
INSERT INTO bill_rechecks
-- A node is new, or moves to other slices. On Azure its charges can be those of its scale set.
SELECT s.bill_id
FROM nodes n
JOIN charges c
  ON c.instance IN (lower(n.instance_id), regexp_replace(lower(n.instance_id), '/virtualmachines/\d+$', ''))
 AND (c.instance = lower(n.instance_id) OR c.starts_at >= date_trunc('day', n.started_at))
JOIN bill_scopes s ON s.id = c.scope_id AND s.replaced_by IS NULL
WHERE n.id IN (
    SELECT node_id FROM lines
    WHERE NOT EXISTS (SELECT FROM cost_lines WHERE node_id = lines.node_id AND slice_ids = lines.slice_ids))
UNION
-- A node turns out to have stopped within the time that it is billed for.
SELECT span.bill_id
FROM lines JOIN billed_spans span USING (node_id)
WHERE lines.kind = 'compute' AND span.during @> lines.ends_at
