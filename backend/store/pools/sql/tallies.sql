-- The nodes that have not ended, counted by cluster, pool, provisioner, location and currency.
--
-- $1  the ids of the clusters as a JSON array, or JSON's null for all
-- $2  the ids of the pools, likewise
SELECT
    n.cluster_id,
    n.pool_id,
    n.provisioner,
    n.cloud,
    n.region,
    line.currency AS "currency?",
    -- Only a claim that has no machine has nothing to bill.
    count(*) FILTER (WHERE n.billing IS NOT NULL) AS "live!",
    count(*) FILTER (WHERE n.billing IS NULL) AS "launching!",
    count(*) FILTER (WHERE n.billing IS NOT NULL AND n.capacity_type IN ('spot', 'preemptible'))
        AS "spot!",
    count(*) FILTER (WHERE n.billing IS NOT NULL AND n.capacity_type IS NULL)
        AS "unknown_capacity!",
    count(line.unpriced_reason) AS "unpriced!",
    sum(line.rate) AS "rate?: Money",
    sum(line.rate) FILTER (WHERE is_guess(line.basis)) AS "guessed_rate?: Money"
FROM nodes n
JOIN clusters c ON c.id = n.cluster_id
-- The line that is in force now. A stopped machine has none, since its last line has ended.
LEFT JOIN LATERAL compute_line_at(n.id, now()) line
       ON line.is_live AND coalesce(line.ends_at > now(), true)
WHERE n.ended_at IS NULL
  AND is_among(n.cluster_id, ids_of($1))
  AND is_among(n.pool_id, ids_of($2))
  -- An archived cluster adds nothing to the fleet. But a pool of it that is asked for says what it
  -- had when it was last seen.
  AND (c.archived_at IS NULL OR ids_of($2) IS NOT NULL)
GROUP BY n.cluster_id, n.pool_id, n.provisioner, n.cloud, n.region, line.currency
