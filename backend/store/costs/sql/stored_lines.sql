-- The stored cost lines that are about to be replaced, each with where its row lies.
--
-- $1  the ids of some nodes
-- $2  for each node, the instant that its lines must reach past, or null for all of its lines
-- $3  the cluster whose own fees are wanted, or null for no fees

-- The wanted lines. The table has no key, so `ctid` names a row for as long as the ledger is
-- locked.
WITH wanted_lines AS (
    SELECT cost_lines.ctid, cost_lines.*
    FROM unnest($1::uuid[], $2::timestamptz[]) AS span (node_id, since)
    JOIN cost_lines USING (node_id)
    WHERE since IS NULL OR ends_at IS NULL OR ends_at > since

    UNION ALL

    SELECT ctid, * FROM cost_lines WHERE node_id IS NULL AND cluster_id = $3
)

SELECT ctid::text AS "place!",
       cluster_id AS "cluster_id!: ClusterId",
       node_id AS "node_id: NodeId",
       kind AS "kind!: CostKind",
       item AS "item!",
       starts_at AS "starts_at!",
       ends_at,
       is_live AS "is_live!",
       slice_ids AS "slice_ids!",
       price_keys AS "price_keys!",
       rate AS "rate: Money",
       saving AS "saving: Money",
       currency,
       basis AS "basis: PriceBasis",
       source,
       price_from,
       unpriced_reason,
       cpu_millis,
       memory_bytes,
       gpus,
       gpu_offer AS "gpu_offer: Resources",
       cpu_rate,
       memory_rate,
       gpu_rate
FROM wanted_lines
