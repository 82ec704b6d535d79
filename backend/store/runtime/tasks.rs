//! The table of tasks. Any process runs any task that is due.
//!
//! Taking a task raises its `claim`, and each later write names that claim. So a process that froze
//! cannot record anything about a task that another has taken since.

use std::time::Duration;

use chrono::TimeDelta;
use serde_json::Value;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids;
use crate::domain::base::ids::TaskId;
use crate::domain::base::task::{Task, TaskState};

/// A task that this process has taken.
pub struct TakenTask {
    pub id: TaskId,
    pub subject: String,
    pub payload: Value,
    /// How often it has been started, counting this time.
    pub attempts: i32,
    claim: i64,
}

/// Lists all tasks, oldest first.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<Task>> {
    sqlx::query_as!(
        Task,
        "SELECT id, kind, subject, state, attempts, run_at, last_error, created_at
         FROM tasks ORDER BY id"
    )
    .fetch_all(conn)
    .await
}

/// Adds a task that is due now. It replaces a task of the same kind and subject.
pub async fn add(
    conn: &mut PgConnection,
    kind: &str,
    subject: &str,
    payload: &Value,
) -> Result<()> {
    let id: TaskId = ids::fresh();
    sqlx::query_file!(
        "backend/store/runtime/sql/add_task.sql",
        id.0,
        kind,
        subject,
        payload
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Takes the task of this kind that has been due longest, and hides it from others for `hold`.
pub async fn take(
    conn: &mut PgConnection,
    kind: &str,
    hold: Duration,
) -> Result<Option<TakenTask>> {
    sqlx::query_file_as!(
        TakenTask,
        "backend/store/runtime/sql/take_task.sql",
        kind,
        hold.as_secs_f64()
    )
    .fetch_optional(conn)
    .await
}

/// Deletes a task that is done.
pub async fn finish(conn: &mut PgConnection, task: &TakenTask) -> Result<()> {
    sqlx::query!(
        "DELETE FROM tasks WHERE id = $1 AND claim = $2",
        task.id.0,
        task.claim
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Puts back a task that cannot be done yet. This does not count as an attempt.
pub async fn postpone(conn: &mut PgConnection, task: &TakenTask, delay: TimeDelta) -> Result<()> {
    sqlx::query!(
        "UPDATE tasks
         SET state = 'waiting', attempts = attempts - 1,
             run_at = date_trunc('second', now() + make_interval(secs => $3))
         WHERE id = $1 AND claim = $2",
        task.id.0,
        task.claim,
        delay.as_seconds_f64(),
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Records a failed attempt. The task runs again after `retry_after`, or has failed for good.
pub async fn record_failure(
    conn: &mut PgConnection,
    task: &TakenTask,
    error: &str,
    retry_after: Option<TimeDelta>,
) -> Result<()> {
    let state = match retry_after {
        Some(_) => TaskState::Waiting,
        None => TaskState::Failed,
    };
    sqlx::query!(
        "UPDATE tasks
         SET state = $3, last_error = $4,
             run_at = date_trunc('second', now() + make_interval(secs => $5))
         WHERE id = $1 AND claim = $2",
        task.id.0,
        task.claim,
        state.as_str(),
        error,
        retry_after.unwrap_or_default().as_seconds_f64(),
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Gives a failed task all its attempts again, starting now. Returns whether it had failed.
pub async fn retry(conn: &mut PgConnection, id: TaskId) -> Result<bool> {
    let retried = sqlx::query!(
        "UPDATE tasks SET state = 'waiting', attempts = 0, run_at = date_trunc('second', now())
         WHERE id = $1 AND state = 'failed'",
        id.0,
    )
    .execute(conn)
    .await?;
    Ok(retried.rows_affected() > 0)
}
