//! Running the recurring jobs. Every process runs this loop; the job table shares the work out.

use std::time::Duration;

use chrono::TimeDelta;
use futures::future::{BoxFuture, join_all};
use tokio::time::sleep;

use super::{App, Error, Result, derivation, history, inventory, price_feeds};
use crate::{
    collect::{aws, azure, digitalocean, google},
    domain::{
        access::Actor,
        job::{Job, retry_delay},
        text, time,
    },
    store::{self, audit},
};

/// A kind of recurring work.
pub struct JobKind {
    pub name: &'static str,
    pub interval: TimeDelta,
    /// What there is to do: one job for each key.
    pub keys: for<'a> fn(&'a App) -> BoxFuture<'a, Result<Vec<String>>>,
    /// Does one job, and says what came of it.
    pub run: for<'a> fn(&'a App, &'a str) -> BoxFuture<'a, Result<String>>,
}

const PRICE_FEEDS: &[JobKind] = &[
    price_feeds::job::<aws::ListPrices>(),
    price_feeds::job::<aws::SpotFeed>(),
    price_feeds::job::<aws::SpotHistory>(),
    price_feeds::job::<azure::RetailPrices>(),
    price_feeds::job::<google::Catalog>(),
    price_feeds::job::<digitalocean::Sizes>(),
];
const OTHER_KINDS: &[JobKind] = &[inventory::JOB, history::RETENTION, derivation::JOB];

/// How long a job stays hidden from other processes after the last sign of life from its runner.
const HOLD: TimeDelta = TimeDelta::seconds(20);
const IDLE: Duration = Duration::from_secs(1);

pub fn is_price_feed(job: &Job) -> bool {
    PRICE_FEEDS.iter().any(|kind| kind.name == job.kind)
}

/// Each kind has a loop of its own, so that one slow cloud holds up nothing else.
pub async fn run(app: &App) {
    join_all(PRICE_FEEDS.iter().chain(OTHER_KINDS).map(async |kind| {
        let mut known = None;
        loop {
            match step(app, kind, &mut known).await {
                Ok(true) => continue,
                Ok(false) | Err(Error::Unavailable(_)) => {}
                Err(error) => {
                    tracing::error!(kind = kind.name, "cannot schedule {}: {}", kind.name, error.with_causes())
                }
            }
            sleep(IDLE).await;
        }
    }))
    .await;
}

/// Runs a job if one is due.
async fn step(app: &App, kind: &JobKind, known: &mut Option<Vec<String>>) -> Result<bool> {
    let keys = (kind.keys)(app).await?;
    if known.as_ref() != Some(&keys) {
        store::jobs::set_keys(&mut *app.conn().await?, kind.name, &keys).await?;
        *known = Some(keys);
    }
    let taken = store::jobs::take(&mut *app.conn().await?, kind.name, HOLD).await?;
    let Some(mut job) = taken else { return Ok(false) };
    let outcome = tokio::select! {
        outcome = (kind.run)(app, &job.key) => outcome,
        never = hold(app, &job) => match never {},
    };
    job.running = false;
    let delay = match outcome {
        Ok(message) => {
            (job.failures, job.succeeded_at, job.message) = (0, Some(time::now()), Some(message));
            kind.interval
        }
        Err(error) => {
            let message = text::clean(&error.with_causes(), 1_000);
            tracing::warn!(kind = job.kind, key = job.key, "{} {} failed: {message}", job.kind, job.key);
            (job.failures, job.message) = (job.failures.saturating_add(1), Some(message));
            retry_delay(job.failures)
        }
    };
    store::jobs::update(&mut *app.conn().await?, &job, delay).await?;
    Ok(true)
}

async fn hold(app: &App, job: &Job) -> std::convert::Infallible {
    loop {
        sleep(Duration::from_secs(5)).await;
        // If this fails, the job may run twice, which every job must bear anyway.
        if let Ok(mut conn) = app.conn().await {
            let _ = store::jobs::keep(&mut conn, job, HOLD).await;
        }
    }
}

impl App {
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        Ok(store::jobs::list(&mut *self.conn().await?).await?)
    }

    /// Makes every job due now.
    pub async fn run_jobs(&self, actor: &Actor) -> Result<()> {
        let mut tx = self.db.begin().await?;
        store::jobs::make_due(&mut tx).await?;
        audit::record(&mut tx, actor, "jobs.run", "all").await?;
        Ok(tx.commit().await?)
    }
}
