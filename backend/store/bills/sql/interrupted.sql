-- The unfinished bills whose process has died.
--
-- A process holds an advisory lock on its key for as long as it lives. Postgres lists that key in
-- two halves of 32 bits.
WITH living_processes AS (
    SELECT (classid::bigint << 32) | objid::bigint AS key
    FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 1
)
SELECT id
FROM bills
WHERE digest IS NULL
  AND importing_process NOT IN (SELECT key FROM living_processes)
  -- A bill of an older release names no process.
  AND importing_process IS NOT NULL
  -- A process that has lost its connection takes its lock again within a second or two.
  AND touched_at < now() - interval '3 seconds'
