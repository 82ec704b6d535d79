-- Takes the job of a kind that has been due longest, and hides it from other processes.
-- A running job becomes due again when that time is up, which means that its process has died.
--
-- $1  the kind
-- $2  for how many seconds the job is hidden
UPDATE jobs
SET running = true,
    claim = claim + 1,
    run_at = now() + make_interval(secs => $2)
WHERE (kind, key) = (
    SELECT kind, key
    FROM jobs
    WHERE kind = $1 AND run_at <= now()
    ORDER BY run_at
    LIMIT 1
    FOR UPDATE SKIP LOCKED
)
RETURNING *
