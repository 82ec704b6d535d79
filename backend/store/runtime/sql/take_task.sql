-- Takes the task of the kind $1 that has been due longest, and hides it for $2 seconds.
-- A running task becomes due again when that time is up, which means that its process has died.
WITH due_task AS MATERIALIZED (
    SELECT id
    FROM tasks
    WHERE kind = $1 AND state <> 'failed' AND run_at <= now()
    ORDER BY run_at
    LIMIT 1
    FOR UPDATE SKIP LOCKED
)
UPDATE tasks
SET state = 'running',
    attempts = attempts + 1,
    claim = claim + 1,
    run_at = date_trunc('second', now() + make_interval(secs => $2))
WHERE id IN (SELECT id FROM due_task)
RETURNING id, subject, payload, attempts, claim
