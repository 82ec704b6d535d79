//! The one statement that adds cost to the rollups.
//!
//! It is a macro, and not a file of SQL, because it must share a statement with whatever changes
//! the lines, and only `sqlx::query!` can join two texts.

/// Like `sqlx::query!`, for a `WITH` list that ends in a table `pieces`. Each piece is added to the
/// rollups `weight` times, so a negative weight takes it out.
///
/// A piece has the columns `slice_ids`, `kind`, `rate`, `saving`, `basis`, `starts_at` and
/// `ends_at` of a cost line, and `weight`.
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
                       coalesce(sum(rate * seconds) FILTER (WHERE is_guess(basis)), 0) AS guessed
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
                node_seconds, extra_seconds
            )
            SELECT slice_id, is_daily, bucket,
                   sum(rate_seconds), sum(saved), sum(guessed),
                   coalesce(sum(seconds) FILTER (WHERE is_node), 0),
                   coalesce(sum(seconds) FILTER (WHERE NOT is_node), 0)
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
                extra_seconds = old.extra_seconds + excluded.extra_seconds"
            $(, $parameter)*
        )
    };
}

pub(super) use roll_up;
