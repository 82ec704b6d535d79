-- The launches without a cause that Karpenter's nominations for some claims may explain.
--
-- $1  the cluster
-- $2  the ids of some objects, of which only the claims count
-- $3  how many seconds before a claim's creation such a launch may have been requested
-- $4  how many seconds after it
--
-- Each `OFFSET 0` makes the planner start from the claims, even before its first statistics.
SELECT DISTINCT follower.id AS "id!: ObjectId"
FROM objects claim
CROSS JOIN LATERAL (
    SELECT id
    FROM nodes
    WHERE cluster_id = $1
      AND start_kind = 'unknown'
      AND requested_at >= claim.created_at - make_interval(secs => $3)
      AND requested_at <= claim.created_at + make_interval(secs => $4)
    OFFSET 0
) follower
WHERE claim.id = ANY($2)
  AND claim.resource IN ('nodeclaims', 'machines')
  AND EXISTS (
      SELECT FROM events WHERE object_id = claim.id AND body ->> 'reason' = 'Nominated' OFFSET 0
  )
