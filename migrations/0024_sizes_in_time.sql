-- A line has the size that its node had in its time. Older lines get theirs when their nodes are
-- derived again.
ALTER TABLE cost_lines
    ADD COLUMN cpu_millis bigint,
    ADD COLUMN memory_bytes bigint,
    -- Physical cards.
    ADD COLUMN gpus integer,
    -- The capacity of a node that has GPUs, which says in what units pods can ask for those.
    ADD COLUMN gpu_offer jsonb,
    -- The parts of a compute line's rate.
    ADD COLUMN cpu_rate numeric,
    ADD COLUMN memory_rate numeric,
    ADD COLUMN gpu_rate numeric;

-- The sums of those, over the compute lines that have a size.
ALTER TABLE rollups
    ADD COLUMN sized_seconds bigint NOT NULL DEFAULT 0,
    ADD COLUMN cpu_milli_seconds numeric NOT NULL DEFAULT 0,
    ADD COLUMN memory_byte_seconds numeric NOT NULL DEFAULT 0,
    ADD COLUMN gpu_seconds numeric NOT NULL DEFAULT 0,
    ADD COLUMN cpu_rate_seconds numeric NOT NULL DEFAULT 0,
    ADD COLUMN memory_rate_seconds numeric NOT NULL DEFAULT 0,
    ADD COLUMN gpu_rate_seconds numeric NOT NULL DEFAULT 0;

-- A view has the columns that its table had when it was made.
DROP VIEW accrued_lines;

-- Cost lines cut off at the last instant at which their node is known to have existed.
CREATE VIEW accrued_lines AS
SELECT l.*, until.accrued_to, extract(epoch FROM until.accrued_to - l.starts_at)::bigint AS seconds
FROM cost_lines l
LEFT JOIN watches w ON w.cluster_id = l.cluster_id AND w.resource = 'nodes'
CROSS JOIN LATERAL (
    SELECT greatest(
        l.starts_at,
        CASE
            WHEN NOT l.is_live THEN l.ends_at
            WHEN w.watched_until IS NOT NULL THEN least(l.ends_at, w.watched_until)
        END
    ) AS accrued_to
) until;

-- The equal parts of its GPUs that pods can ask for in place of whole ones, such as Neuron's cores.
ALTER TABLE nodes ADD COLUMN gpu_parts integer;
