-- Notes a cluster's tier if it is new or has changed, and then marks the cluster's fees as stale.
--
-- $1  the cluster
-- $2  when the tier was seen
-- $3  the tier

-- This has one row if the tier differs from the latest one, and else none.
WITH changed_tier AS (
    INSERT INTO cluster_tiers (cluster_id, since, tier)
    SELECT $1, $2, $3
    WHERE $3 IS DISTINCT FROM (
        SELECT tier FROM cluster_tiers WHERE cluster_id = $1 ORDER BY since DESC LIMIT 1
    )
    ON CONFLICT (cluster_id, since) DO UPDATE SET tier = excluded.tier
    RETURNING cluster_id
)
UPDATE ledgers
SET fees_stale = true
WHERE cluster_id IN (SELECT cluster_id FROM changed_tier)
