//! The table of recurring jobs. Any process runs any job that is due.
//!
//! Taking a job raises its `claim`, and a run stores its outcome only under that claim. So a
//! process that froze cannot overwrite the outcome of a later run.

use chrono::TimeDelta;
use sqlx::{PgConnection, Result};

use crate::domain::base::job::Job;

pub async fn list(conn: &mut PgConnection) -> Result<Vec<Job>> {
    sqlx::query_as!(Job, "SELECT * FROM jobs ORDER BY kind, key")
        .fetch_all(conn)
        .await
}

/// Makes these keys the only jobs of a kind. New jobs are due now.
pub async fn set_keys(conn: &mut PgConnection, kind: &str, keys: &[String]) -> Result<()> {
    sqlx::query!(
        "WITH dropped_jobs AS (DELETE FROM jobs WHERE kind = $1 AND key <> ALL($2))
         INSERT INTO jobs (kind, key) SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING",
        kind,
        keys,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Makes every job due now, unless it is running.
pub async fn make_due(conn: &mut PgConnection) -> Result<()> {
    sqlx::query!("UPDATE jobs SET run_at = date_trunc('second', now()) WHERE NOT running")
        .execute(conn)
        .await?;
    Ok(())
}

/// Like [`make_due`], for the jobs of one kind.
pub async fn make_kind_due(conn: &mut PgConnection, kind: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE jobs SET run_at = date_trunc('second', now()) WHERE kind = $1 AND NOT running",
        kind
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Like [`make_due`], for the jobs whose last run failed.
pub async fn retry_failed(conn: &mut PgConnection) -> Result<()> {
    sqlx::query!(
        "UPDATE jobs SET run_at = date_trunc('second', now()) WHERE NOT running AND failures > 0"
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Takes the job of this kind that has been due longest, and hides it from others for `hold`.
pub async fn take(conn: &mut PgConnection, kind: &str, hold: TimeDelta) -> Result<Option<Job>> {
    sqlx::query_file_as!(
        Job,
        "backend/store/runtime/sql/take_job.sql",
        kind,
        hold.as_seconds_f64(),
    )
    .fetch_optional(conn)
    .await
}

/// Forgets how these jobs went, and makes them due now. A run that is under way does not count.
pub async fn restart(conn: &mut PgConnection, kind: &str, keys: &[String]) -> Result<()> {
    sqlx::query!(
        "UPDATE jobs
         SET run_at = date_trunc('second', now()), running = false, claim = claim + 1,
             failures = 0, succeeded_at = NULL, message = NULL, warnings = '{}'
         WHERE kind = $1 AND key = ANY($2)",
        kind,
        keys,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Whether a run still has its job.
pub enum Hold {
    Kept,
    /// The job was started afresh, or another process has taken it.
    Superseded,
}

/// Keeps a running job hidden from others for another `hold`.
pub async fn keep(conn: &mut PgConnection, job: &Job, hold: TimeDelta) -> Result<Hold> {
    let is_superseded = sqlx::query_scalar!(
        r#"WITH kept_job AS (
               UPDATE jobs SET run_at = date_trunc('second', now() + make_interval(secs => $4))
               WHERE kind = $1 AND key = $2 AND claim = $3
           )
           SELECT EXISTS (
               SELECT FROM jobs WHERE kind = $1 AND key = $2 AND claim <> $3
           ) AS "is_superseded!""#,
        job.kind,
        job.key,
        job.claim,
        hold.as_seconds_f64(),
    )
    .fetch_one(conn)
    .await?;

    if is_superseded {
        return Ok(Hold::Superseded);
    }
    Ok(Hold::Kept)
}

/// Stores what a job's run had to leave out.
pub async fn set_warnings(
    conn: &mut PgConnection,
    kind: &str,
    key: &str,
    warnings: &[String],
) -> Result<()> {
    sqlx::query!(
        "UPDATE jobs SET warnings = $3 WHERE kind = $1 AND key = $2",
        kind,
        key,
        warnings
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Shows how far a running job has got.
pub async fn report(
    conn: &mut PgConnection,
    kind: &str,
    key: &str,
    remaining: i64,
    message: &str,
) -> Result<()> {
    sqlx::query!(
        "UPDATE jobs SET remaining = $3, message = $4 WHERE kind = $1 AND key = $2",
        kind,
        key,
        remaining,
        message,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Stores how a run has ended, and makes the job due after `delay`. It does nothing if the run has
/// been superseded.
pub async fn update(conn: &mut PgConnection, job: &Job, delay: TimeDelta) -> Result<()> {
    sqlx::query!(
        "UPDATE jobs
         SET running = $3, failures = $4, succeeded_at = $5, message = $6,
             warnings = CASE WHEN $4 = 0 THEN warnings ELSE '{}' END,
             run_at = date_trunc('second', now() + make_interval(secs => $7))
         WHERE kind = $1 AND key = $2 AND claim = $8",
        job.kind,
        job.key,
        job.running,
        job.failures,
        job.succeeded_at,
        job.message,
        delay.as_seconds_f64(),
        job.claim,
    )
    .execute(conn)
    .await?;
    Ok(())
}
