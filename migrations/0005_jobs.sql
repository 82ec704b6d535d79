-- Recurring background work, shared by all processes.
CREATE TABLE jobs (
    kind text NOT NULL,
    key text NOT NULL,
    -- When it is next due. A process that runs the job keeps pushing this ahead.
    run_at timestamptz NOT NULL DEFAULT now(),
    running boolean NOT NULL DEFAULT false,
    failures integer NOT NULL DEFAULT 0,
    succeeded_at timestamptz,
    -- The last run's error, or what it wants known.
    message text,
    -- Each taking of a job raises it, so that a runner that froze cannot overwrite its successor.
    claim bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (kind, key)
);
