-- Gives a process the leases of some clusters, where they are free or its own already.
--
-- $1  the process's key
-- $2  the clusters
-- $3  for how many seconds a lease lasts without being renewed
-- $4  how many leases to take at most
-- $5  whether no other process can be using the database
-- $6  for how many seconds after Postgres has started the other holders may still come back

-- It is materialised so that it runs once, and the limit holds for the whole statement.
WITH free_leases AS MATERIALIZED (
    SELECT cluster_id
    FROM leases
    WHERE cluster_id = ANY($2)
      AND (
          holder IS NULL
          OR holder = $1
          OR (
              -- The other holder has had time to come back,
              ($5 OR pg_postmaster_start_time() < now() - make_interval(secs => $6))
              AND (
                  -- and it has frozen,
                  renewed_at < now() - make_interval(secs => $3)
                  -- or it has died, so that the lock on its key is free.
                  OR pg_try_advisory_xact_lock(holder)
              )
          )
      )
    LIMIT $4
    FOR UPDATE SKIP LOCKED
)
UPDATE leases
SET holder = $1, epoch = epoch + 1, renewed_at = now()
WHERE cluster_id IN (SELECT cluster_id FROM free_leases)
RETURNING cluster_id AS cluster, epoch
