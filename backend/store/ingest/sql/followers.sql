-- The launches without a cause that the nominations of some claims may explain.
-- $1 is the cluster, and $2 holds the claims. $3 and $4 are the seconds to look back and ahead from their creation.
SELECT DISTINCT follower.id AS "id!: ObjectId"
FROM objects claim, LATERAL (
    SELECT id FROM nodes
    WHERE cluster_id = $1 AND start_kind = 'unknown'
      AND requested_at >= claim.created_at - make_interval(secs => $3)
      AND requested_at <= claim.created_at + make_interval(secs => $4)
    OFFSET 0
) follower
WHERE claim.id = ANY($2) AND claim.resource IN ('nodeclaims', 'machines')
  AND EXISTS (SELECT FROM events WHERE object_id = claim.id AND body ->> 'reason' = 'Nominated' OFFSET 0)
