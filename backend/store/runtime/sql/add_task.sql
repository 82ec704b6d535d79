-- Adds a task with the id $1, the kind $2, the subject $3 and the payload $4.
INSERT INTO tasks (id, kind, subject, payload)
VALUES ($1, $2, $3, $4)
-- A task about the same subject starts afresh. Raising its claim means that a run which is under
-- way, and may have missed the new cause, no longer counts.
ON CONFLICT (kind, subject) DO UPDATE
SET payload = excluded.payload,
    state = 'waiting',
    attempts = 0,
    claim = tasks.claim + 1,
    run_at = excluded.run_at,
    last_error = NULL
