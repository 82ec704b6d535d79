//! The one statement that adds cost to the rollups.
//!
//! It is a macro, and not a file of SQL, because it must share a statement with whatever changes
//! the lines, and only `sqlx::query!` can join two texts.

/// Like `sqlx::query!`, for a `WITH` list that ends in a table `pieces`. Each piece is added to the
/// rollups `weight` times, so a negative weight takes it out.
///
/// A piece has a cost line's slices, kind, rates, basis, size and times, and a `weight`.
macro_rules! roll_up {
    ($pieces:literal $(, $parameter:expr)* $(,)?) => {
        sqlx::query!(
            $pieces + ",

            -- The pieces, cut into days and into hours, and summed.
            bucket_sums AS (
                SELECT is_daily, bucket, slice_ids,
                       kind = 'compute' AS is_node,
                       sum(seconds) AS seconds,
                       coalesce(sum(rate * seconds), 0) AS rate_seconds,
                       coalesce(sum(saving * seconds), 0) AS saved,
                       coalesce(sum(rate * seconds) FILTER (WHERE is_guess(basis)), 0) AS guessed,
                       sum(seconds) FILTER (WHERE cpu_millis IS NOT NULL) AS sized,
                       sum(cpu_millis::numeric * seconds) AS cpu,
                       sum(memory_bytes::numeric * seconds) AS memory,
                       sum(gpus::numeric * seconds) AS gpus,
                       sum(cpu_rate * seconds) AS for_cpu,
                       sum(memory_rate * seconds) AS for_memory,
                       sum(gpu_rate * seconds) AS for_gpus
                FROM pieces
                -- Days are kept for ever, and hours a day longer than queries rely on them.
                CROSS JOIN (
                    VALUES (true, 'day', interval '1 day', NULL),
                           (false, 'hour', interval '1 hour', now() - interval '36 days')
                ) AS step (is_daily, unit, length, oldest)
                CROSS JOIN generate_series(
                    date_trunc(unit, greatest(starts_at, oldest)),
                    ends_at - interval '1 second',
                    length
                ) AS bucket
                CROSS JOIN LATERAL (
                    SELECT weight * extract(
                        epoch FROM least(ends_at, bucket + length) - greatest(starts_at, bucket)
                    )::bigint AS seconds
                ) within_bucket
                WHERE starts_at < ends_at
                GROUP BY is_daily, bucket, slice_ids, is_node
            )

            INSERT INTO rollups AS old (
                slice_id, is_daily, bucket,
                rate_seconds, saved_rate_seconds, guessed_rate_seconds,
                node_seconds, extra_seconds,
                sized_seconds, cpu_milli_seconds, memory_byte_seconds, gpu_seconds,
                cpu_rate_seconds, memory_rate_seconds, gpu_rate_seconds
            )
            SELECT slice_id, is_daily, bucket,
                   sum(rate_seconds), sum(saved), sum(guessed),
                   coalesce(sum(seconds) FILTER (WHERE is_node), 0),
                   coalesce(sum(seconds) FILTER (WHERE NOT is_node), 0),
                   coalesce(sum(sized) FILTER (WHERE is_node), 0),
                   coalesce(sum(cpu) FILTER (WHERE is_node), 0),
                   coalesce(sum(memory) FILTER (WHERE is_node), 0),
                   coalesce(sum(gpus) FILTER (WHERE is_node), 0),
                   coalesce(sum(for_cpu), 0),
                   coalesce(sum(for_memory), 0),
                   coalesce(sum(for_gpus), 0)
            -- A line belongs to one slice of each level.
            FROM bucket_sums CROSS JOIN unnest(slice_ids) AS slice_id
            GROUP BY slice_id, is_daily, bucket
            -- Sorted, so that the rows which are read together lie together.
            ORDER BY is_daily, slice_id, bucket
            ON CONFLICT (slice_id, is_daily, bucket) DO UPDATE SET
                rate_seconds = old.rate_seconds + excluded.rate_seconds,
                saved_rate_seconds = old.saved_rate_seconds + excluded.saved_rate_seconds,
                guessed_rate_seconds = old.guessed_rate_seconds + excluded.guessed_rate_seconds,
                node_seconds = old.node_seconds + excluded.node_seconds,
                extra_seconds = old.extra_seconds + excluded.extra_seconds,
                sized_seconds = old.sized_seconds + excluded.sized_seconds,
                cpu_milli_seconds = old.cpu_milli_seconds + excluded.cpu_milli_seconds,
                memory_byte_seconds = old.memory_byte_seconds + excluded.memory_byte_seconds,
                gpu_seconds = old.gpu_seconds + excluded.gpu_seconds,
                cpu_rate_seconds = old.cpu_rate_seconds + excluded.cpu_rate_seconds,
                memory_rate_seconds = old.memory_rate_seconds + excluded.memory_rate_seconds,
                gpu_rate_seconds = old.gpu_rate_seconds + excluded.gpu_rate_seconds"
            $(, $parameter)*
        )
    };
}

pub(super) use roll_up;
