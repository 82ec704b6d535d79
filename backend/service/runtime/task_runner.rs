//! Runs tasks, which are pieces of work that are done once.
//!
//! A task is added in the transaction of its cause, so it is neither lost in a crash nor run for a
//! change that was rolled back. It may run twice, after a crash or a restore, and must bear that.

use std::time::Duration;

use anyhow::{Context, anyhow};
use chrono::TimeDelta;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use crate::domain::base::job::retry_delay;
use crate::domain::base::text;
use crate::service::runtime::panics;
use crate::service::shared::error::Result;
use crate::service::shared::retries::log_unless_outage;
use crate::store::runtime::tasks::{self, TakenTask};
use crate::store::{Db, PgConnection};

const IDLE: Duration = Duration::from_secs(1);
/// How long after its time limit a task counts as abandoned by its process.
const GRACE: Duration = Duration::from_secs(10);

/// What a task is to do. It is stored as JSON, so a new field needs a default.
pub trait Payload: Serialize + DeserializeOwned + Send {
    /// The name that is stored with tasks of this kind.
    const KIND: &str;

    /// What the task is about. A new task replaces one of the same kind and subject.
    fn subject(&self) -> String;
}

/// Does the tasks of one kind.
pub trait Worker: Clone + Send + Sync + 'static {
    type Payload: Payload;

    /// How long one attempt may take.
    const TIME_LIMIT: Duration;

    /// After this many attempts a task has failed, and waits for an admin to retry it.
    const MOST_ATTEMPTS: i32 = 8;

    fn run(&self, payload: Self::Payload) -> impl Future<Output = Result<TaskOutcome>> + Send;
}

/// How an attempt ended, if it met no error.
pub enum TaskOutcome {
    Done,
    /// The task cannot be done yet. It is tried again after this time, as often as it takes.
    Postponed(TimeDelta),
}

/// Adds a task. Call it in the transaction of the change that causes it.
pub async fn enqueue<P: Payload>(conn: &mut PgConnection, payload: P) -> Result<()> {
    let json = serde_json::to_value(&payload).context("a task cannot be stored")?;
    Ok(tasks::add(conn, P::KIND, &payload.subject(), &json).await?)
}

/// The loop of one kind of task.
#[derive(Clone)]
pub struct TaskRunner<W> {
    pub db: Db,
    pub worker: W,
}

impl<W: Worker> TaskRunner<W> {
    pub async fn run(self) {
        loop {
            match self.run_due_task().await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => {
                    log_unless_outage(&format!("cannot run {}", W::Payload::KIND), &error)
                }
            }
            sleep(IDLE).await;
        }
    }

    /// Makes one attempt at one task, and records how it went. Returns whether a task was due.
    pub async fn run_due_task(&self) -> Result<bool> {
        let kind = W::Payload::KIND;
        let mut conn = self.db.acquire().await?;
        let Some(task) = tasks::take(&mut conn, kind, W::TIME_LIMIT + GRACE).await? else {
            return Ok(false);
        };
        drop(conn);

        let outcome = self.attempt(&task).await;

        let mut conn = self.db.acquire().await?;
        match outcome {
            Ok(TaskOutcome::Done) => tasks::finish(&mut conn, &task).await?,
            Ok(TaskOutcome::Postponed(delay)) => tasks::postpone(&mut conn, &task, delay).await?,
            Err(error) => {
                let message = text::clean(&error.with_causes(), 1_000);
                tracing::warn!(kind, "the task {kind} {} failed: {message}", task.subject);
                let has_attempts_left = task.attempts < W::MOST_ATTEMPTS;
                let retry_after = has_attempts_left.then(|| retry_delay(task.attempts));
                tasks::record_failure(&mut conn, &task, &message, retry_after).await?;
            }
        }
        Ok(true)
    }

    async fn attempt(&self, task: &TakenTask) -> Result<TaskOutcome> {
        // A task that kills its process never gets to record a failure.
        if task.attempts > W::MOST_ATTEMPTS {
            return Err(anyhow!("its process stopped during its last attempt").into());
        }
        let payload = serde_json::from_value(task.payload.clone())
            .context("The stored task cannot be read")?;
        match timeout(W::TIME_LIMIT, panics::catch(self.worker.run(payload))).await {
            Ok(outcome) => outcome,
            Err(_) => Err(anyhow!("it took longer than {:?}", W::TIME_LIMIT).into()),
        }
    }
}
