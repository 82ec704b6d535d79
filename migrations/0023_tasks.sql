-- Work that is done once. A task is added in the transaction of its cause, and deleted when it is
-- done.
CREATE TABLE tasks (
    id uuid PRIMARY KEY,
    kind text NOT NULL,
    -- What the task is about, such as the id of a preview.
    subject text NOT NULL,
    payload jsonb NOT NULL,
    state text NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'running', 'failed')),
    attempts integer NOT NULL DEFAULT 0,
    -- Rises each time that the task is taken. Only its last taker may record how it went.
    claim bigint NOT NULL DEFAULT 0,
    -- When a waiting task is due, or when a running one counts as abandoned.
    run_at timestamptz NOT NULL DEFAULT date_trunc('second', now()),
    last_error text,
    created_at timestamptz NOT NULL DEFAULT date_trunc('second', now()),
    UNIQUE (kind, subject)
);

CREATE INDEX tasks_due ON tasks (kind, run_at) WHERE state <> 'failed';

-- The key of the process that is reading a bill. A process holds an advisory lock on its key for as
-- long as it lives, so an unfinished bill whose lock is gone was interrupted.
ALTER TABLE bills ADD COLUMN importing_process bigint;

-- The UID that the cluster had when a preview was made. A rebuilt cluster has another.
ALTER TABLE previews ADD COLUMN cluster_uid text;
