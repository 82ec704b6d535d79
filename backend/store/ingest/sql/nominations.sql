-- Karpenter's nominations of pods for the claims that were created around some times, oldest first.
--
-- $1  the cluster
-- $2  the times
-- $3  how many seconds to look back from each time
-- $4  how many seconds to look ahead
--
-- Each `OFFSET 0` fixes the order of the joins, which the planner gets wrong before its first
-- statistics.

-- The spans to look in. They are merged, so that the claims of a burst are read once.
WITH windows AS (
    SELECT unnest(range_agg(
        tstzrange(instant - make_interval(secs => $3), instant + make_interval(secs => $4), '[]')
    )) AS span
    FROM unnest($2::timestamptz[]) AS instant
)

SELECT nominated.id AS "id!: EventId",
       nominated.body AS "event!: Event",
       coalesce(
           claim.body #>> '{latest,labels,karpenter.sh/nodepool}',
           claim.body #>> '{latest,labels,karpenter.sh/provisioner-name}',
           ''
       ) AS "pool!",
       claim.created_at AS "claim_created_at!",
       coalesce((claim.body #>> '{latest,deleting_at}')::timestamptz, claim.gone_at)
           AS claim_deleted_at,
       pod.created_at AS "pod_created_at!",
       coalesce(pod.scheduled_at, pod.ended_at) AS pod_waited_until
FROM windows
CROSS JOIN LATERAL (
    SELECT id, created_at, gone_at, body
    FROM objects
    WHERE cluster_id = $1
      AND created_at BETWEEN lower(span) AND upper(span)
      AND resource IN ('nodeclaims', 'machines')
    OFFSET 0
) claim
CROSS JOIN LATERAL (
    SELECT id, at, subject_id, body
    FROM events
    WHERE object_id = claim.id AND body ->> 'reason' = 'Nominated'
    OFFSET 0
) nominated
CROSS JOIN LATERAL (
    SELECT created_at, scheduled_at, ended_at FROM pods WHERE id = nominated.subject_id OFFSET 0
) pod
ORDER BY nominated.at, nominated.id
