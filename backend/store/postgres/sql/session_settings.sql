-- The settings of every pooled connection.

-- Optional filters are written `$1 IS NULL OR ...`, which only a plan for the given values
-- handles well.
SET plan_cache_mode = force_custom_plan;
SET jit = off;
-- Memoize clears a table as large as the whole join would need, even under a small LIMIT.
SET enable_memoize = off;
SET work_mem = '16MB';
SET timezone = 'UTC';

-- These two free the locks of a process that froze in a transaction.
SET idle_in_transaction_session_timeout = '20s';
SET tcp_user_timeout = '20s';

-- This stops a statement whose connection has been closed. Postgres on Windows cannot do that.
DO $$
BEGIN
    SET client_connection_check_interval = '1s';
EXCEPTION WHEN invalid_parameter_value THEN
    NULL;
END
$$;
