//! Runs recurring jobs. Every process runs the same loops, and the table of jobs shares out the
//! work.

use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
use futures::future::BoxFuture;
use futures::{StreamExt, stream};
use tokio::time::sleep;

use crate::domain::base::job::{Job, retry_delay};
use crate::domain::base::{text, time};
use crate::service::runtime::panics;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::retries::log_unless_outage;
use crate::store::Db;
use crate::store::runtime::jobs::{self, Hold};

/// How long a job stays hidden from other processes after the last sign of life from its runner.
const HOLD: TimeDelta = TimeDelta::seconds(20);
const BETWEEN_SIGNS_OF_LIFE: Duration = Duration::from_secs(5);
const IDLE: Duration = Duration::from_secs(1);
const LONGEST_MESSAGE: usize = 1_000;

/// For a kind that has a job for each region of an account, and mostly waits for the cloud. Its
/// jobs run side by side, so that an account that hangs holds up no other.
pub const SIDE_BY_SIDE: usize = 64;

/// A kind of recurring work, such as fetching one cloud's prices.
///
/// A job may run twice at once, if its runner loses touch with Postgres.
pub trait JobKind: Send + Sync {
    /// The name that is stored with its jobs.
    fn name(&self) -> &'static str;

    /// How long a job rests after it has succeeded.
    fn interval(&self) -> TimeDelta;

    /// How many of its jobs one process runs at the same time.
    fn at_once(&self) -> usize {
        1
    }

    /// What there is to do now. Each key is one job.
    fn keys(&self) -> BoxFuture<'_, Result<Vec<String>>>;

    /// Does one job, and says in a few words what came of it.
    fn run<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<String>>;
}

/// The loop of one kind of job. Each kind has its own, so that one slow cloud holds up nothing
/// else.
#[derive(Clone)]
pub struct JobRunner {
    pub db: Db,
    /// The pool for signs of life, which would come too late if they waited behind the jobs.
    pub brief_db: Db,
    pub kind: Arc<dyn JobKind>,
}

impl JobRunner {
    pub async fn run(self) {
        let runner = &self;
        let due_jobs = stream::unfold(None, |mut stored_keys| async move {
            let job = runner.next_job(&mut stored_keys).await;
            Some((job, stored_keys))
        });
        let running = due_jobs.for_each_concurrent(self.kind.at_once(), |job| async move {
            if let Err(error) = runner.run_job(job).await {
                runner.log_fault(&error);
            }
        });
        running.await;
    }

    fn log_fault(&self, error: &Error) {
        log_unless_outage(&format!("cannot schedule {}", self.kind.name()), error);
    }

    /// Waits until a job is due, and takes it. `stored_keys` are the keys that were written last.
    async fn next_job(&self, stored_keys: &mut Option<Vec<String>>) -> Job {
        loop {
            match self.take_due_job(stored_keys).await {
                Ok(Some(job)) => return job,
                Ok(None) => {}
                Err(error) => self.log_fault(&error),
            }
            sleep(IDLE).await;
        }
    }

    async fn take_due_job(&self, stored_keys: &mut Option<Vec<String>>) -> Result<Option<Job>> {
        let keys = self.kind.keys().await?;
        let mut conn = self.db.acquire().await?;
        if stored_keys.as_ref() != Some(&keys) {
            jobs::set_keys(&mut conn, self.kind.name(), &keys).await?;
            *stored_keys = Some(keys);
        }
        Ok(jobs::take(&mut conn, self.kind.name(), HOLD).await?)
    }

    /// Runs a job, and records how it went. A job that panics has failed like any other.
    async fn run_job(&self, mut job: Job) -> Result<()> {
        let outcome = tokio::select! {
            outcome = panics::catch(self.kind.run(&job.key)) => outcome,
            () = self.hold_until_superseded(&job) => return Ok(()),
        };

        job.running = false;
        let delay = match outcome {
            Ok(message) => {
                job.failures = 0;
                job.succeeded_at = Some(time::now());
                job.message = Some(message);
                self.kind.interval()
            }
            Err(error) => {
                let message = text::clean(&error.with_causes(), LONGEST_MESSAGE);
                let Job { kind, key, .. } = &job;
                tracing::warn!(kind, key, "{kind} {key} failed: {message}");
                job.failures = job.failures.saturating_add(1);
                job.message = Some(message);
                retry_delay(job.failures)
            }
        };

        let mut conn = self.db.acquire().await?;
        Ok(jobs::update(&mut conn, &job, delay).await?)
    }

    /// Keeps a job hidden from other processes. It returns only if the job was started afresh, or
    /// was taken by another process.
    async fn hold_until_superseded(&self, job: &Job) {
        loop {
            sleep(BETWEEN_SIGNS_OF_LIFE).await;
            // If this fails, the job may run twice, which every job must bear anyway.
            let Ok(mut conn) = self.brief_db.acquire().await else {
                continue;
            };
            if let Ok(Hold::Superseded) = jobs::keep(&mut conn, job, HOLD).await {
                return;
            }
        }
    }
}

/// Records what a running job has had to leave out.
pub async fn set_warnings(db: &Db, kind: &str, key: &str, warnings: &[String]) -> Result<()> {
    let cleaned: Vec<String> = warnings
        .iter()
        .map(|warning| text::clean(warning, LONGEST_MESSAGE))
        .collect();
    let mut conn = db.acquire().await?;
    Ok(jobs::set_warnings(&mut conn, kind, key, &cleaned).await?)
}
