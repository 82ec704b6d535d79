//! Running the recurring jobs. Every process runs this loop; the job table shares the work out.

use std::time::Duration;

use chrono::TimeDelta;
use futures::future::{BoxFuture, join_all};
use futures::{StreamExt, stream};
use tokio::time::sleep;

use crate::domain::access::actor::Actor;
use crate::domain::base::job::{Job, retry_delay};
use crate::domain::base::{text, time};
use crate::service::accounts::inventory;
use crate::service::app::App;
use crate::service::collector::derivation;
use crate::service::history;
use crate::service::prices::{feeds, spot_history};
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::access::audit;
use crate::store::runtime::jobs::Hold;

/// A kind of recurring work.
pub struct JobKind {
    pub name: &'static str,
    pub interval: TimeDelta,
    /// What there is to do: one job for each key.
    pub keys: for<'a> fn(&'a App) -> BoxFuture<'a, Result<Vec<String>>>,
    /// Does one job, and says what came of it.
    pub run: for<'a> fn(&'a App, &'a str) -> BoxFuture<'a, Result<String>>,
}

static PRICE_FEEDS: std::sync::LazyLock<[JobKind; 6]> = std::sync::LazyLock::new(|| {
    [
        feeds::job::<0>(),
        feeds::job::<1>(),
        spot_history::JOB,
        feeds::job::<2>(),
        feeds::job::<3>(),
        feeds::job::<4>(),
    ]
});
const OTHER_KINDS: &[JobKind] = &[inventory::JOB, history::service::RETENTION, derivation::JOB];

/// These have a job for each region of an account, and mostly wait for the cloud. Their jobs run side by side, so that
/// an account that hangs holds up no other.
const SIDE_BY_SIDE: [&str; 2] = [inventory::JOB.name, spot_history::JOB.name];
const MOST_SIDE_BY_SIDE: usize = 64;

/// How long a job stays hidden from other processes after the last sign of life from its runner.
const HOLD: TimeDelta = TimeDelta::seconds(20);
const IDLE: Duration = Duration::from_secs(1);

pub fn is_price_feed(job: &Job) -> bool {
    PRICE_FEEDS.iter().any(|kind| kind.name == job.kind)
}

/// Each kind has a loop of its own, so that one slow cloud holds up nothing else.
pub async fn run(app: &App) {
    join_all(
        PRICE_FEEDS
            .iter()
            .chain(OTHER_KINDS)
            .map(|kind| run_kind(app, kind)),
    )
    .await;
}

async fn run_kind(app: &App, kind: &JobKind) {
    let at_once = if SIDE_BY_SIDE.contains(&kind.name) {
        MOST_SIDE_BY_SIDE
    } else {
        1
    };
    let due_jobs = stream::unfold(None, |mut known_keys| async move {
        let job = next_job(app, kind, &mut known_keys).await;
        Some((job, known_keys))
    });
    let running = due_jobs.for_each_concurrent(at_once, |job| async move {
        if let Err(error) = run_job(app, kind, job).await {
            log_fault(kind, error);
        }
    });
    running.await;
}

fn log_fault(kind: &JobKind, error: Error) {
    if !matches!(error, Error::Unavailable(_)) {
        tracing::error!(
            kind = kind.name,
            "cannot schedule {}: {}",
            kind.name,
            error.with_causes()
        );
    }
}

/// Waits until a job is due, and takes it.
async fn next_job(app: &App, kind: &JobKind, known_keys: &mut Option<Vec<String>>) -> Job {
    loop {
        match take_due_job(app, kind, known_keys).await {
            Ok(Some(job)) => return job,
            Ok(None) => {}
            Err(error) => log_fault(kind, error),
        }
        sleep(IDLE).await;
    }
}

async fn take_due_job(
    app: &App,
    kind: &JobKind,
    known_keys: &mut Option<Vec<String>>,
) -> Result<Option<Job>> {
    let keys = (kind.keys)(app).await?;
    if known_keys.as_ref() != Some(&keys) {
        store::runtime::jobs::set_keys(&mut *app.conn().await?, kind.name, &keys).await?;
        *known_keys = Some(keys);
    }
    Ok(store::runtime::jobs::take(&mut *app.conn().await?, kind.name, HOLD).await?)
}

async fn run_job(app: &App, kind: &JobKind, mut job: Job) -> Result<()> {
    let outcome = tokio::select! {
        outcome = (kind.run)(app, &job.key) => outcome,
        () = hold_until_superseded(app, &job) => return Ok(()),
    };
    job.running = false;
    let delay = match outcome {
        Ok(message) => {
            (job.failures, job.succeeded_at, job.message) = (0, Some(time::now()), Some(message));
            kind.interval
        }
        Err(error) => {
            let message = text::clean(&error.with_causes(), 1_000);
            tracing::warn!(
                kind = job.kind,
                key = job.key,
                "{} {} failed: {message}",
                job.kind,
                job.key
            );
            (job.failures, job.message) = (job.failures.saturating_add(1), Some(message));
            retry_delay(job.failures)
        }
    };
    store::runtime::jobs::update(&mut *app.conn().await?, &job, delay).await?;
    Ok(())
}

/// Keeps a job hidden from others. It returns only if the job was started afresh, or taken by another process.
async fn hold_until_superseded(app: &App, job: &Job) {
    loop {
        sleep(Duration::from_secs(5)).await;
        // If this fails, the job may run twice, which every job must bear anyway.
        let Ok(mut conn) = app.conn().await else {
            continue;
        };
        if let Ok(Hold::Superseded) = store::runtime::jobs::keep(&mut conn, job, HOLD).await {
            return;
        }
    }
}

impl App {
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        Ok(store::runtime::jobs::list(&mut *self.conn().await?).await?)
    }

    /// Sets what a running job has had to leave out.
    pub async fn warn(&self, kind: &str, key: &str, warnings: &[String]) -> Result<()> {
        let warnings: Vec<_> = warnings
            .iter()
            .map(|warning| text::clean(warning, 1_000))
            .collect();
        Ok(
            store::runtime::jobs::set_warnings(&mut *self.conn().await?, kind, key, &warnings)
                .await?,
        )
    }

    /// Makes every job due now.
    pub async fn run_jobs(&self, actor: &Actor) -> Result<()> {
        let mut tx = self.db.begin().await?;
        store::runtime::jobs::make_due(&mut tx).await?;
        audit::record(&mut tx, actor, "jobs.run", "all").await?;
        Ok(tx.commit().await?)
    }
}
