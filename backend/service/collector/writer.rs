//! Writing a cluster's observations in batches: whatever came in while the last batch was written.

use std::slice;
use std::time::{Duration, Instant};

use backon::{ConstantBuilder, Retryable};
use chrono::TimeDelta;
use tokio::sync::mpsc::Receiver;
use tokio::time::timeout;

use crate::domain::kubernetes::resource::WatchState;
use crate::domain::observations::observation::Observation;
use crate::service::app::App;
use crate::service::collector::timekeeper;
use crate::service::runtime::health::Stage;
use crate::store::ingest::{self, Outcome, left_out};
use crate::store::runtime::leases::{self, Lease};
use crate::store::{self, Db};

/// Peak memory grows with it: one batch is being written while the next waits.
pub const BATCH: usize = 500;
const PATIENCE: Duration = Duration::from_secs(60);
/// With nothing to write, an empty batch keeps the lease.
const RENEWAL: Duration = Duration::from_secs(leases::TERM.as_secs() / 4);

/// Ends when the queue does, or when writing has become impossible. The next collector then lists everything anew.
pub async fn run(app: App, lease: Lease, mut queue: Receiver<Observation>) {
    let mut batch = Vec::new();
    let mut correction = TimeDelta::zero();
    while timeout(RENEWAL, queue.recv_many(&mut batch, BATCH)).await != Ok(0) {
        for stage in batch.iter().filter_map(failed_stage) {
            app.collector_errors.count(stage);
        }
        if let Err(error) = app.seal_observations(&mut batch) {
            return tracing::error!(cluster = %lease.cluster, "cannot seal a template: {}", error.with_causes());
        }
        let outcome = match correct_times(&app.db, lease, &mut batch, &mut correction).await {
            Ok(Outcome::Written) => write(&app, lease, &batch).await,
            other => other,
        };
        match outcome {
            Ok(Outcome::Written) => batch.clear(),
            Ok(Outcome::LeaseLost) => {
                return tracing::info!(cluster = %lease.cluster, "a cluster has passed to another process");
            }
            Err(error) => {
                app.collector_errors.count(Stage::Write);
                return tracing::warn!(cluster = %lease.cluster, "cannot store what a cluster reports: {error}");
            }
        }
    }
}

fn failed_stage(observation: &Observation) -> Option<Stage> {
    match observation {
        Observation::Unreachable { .. } => Some(Stage::Connect),
        Observation::Interrupted {
            state: WatchState::Failed | WatchState::Forbidden,
            ..
        } => Some(Stage::Watch),
        _ => None,
    }
}

/// Puts a batch on the clock that is believed. Each reading of the clocks holds for what follows it.
async fn correct_times(
    db: &Db,
    lease: Lease,
    batch: &mut [Observation],
    correction: &mut TimeDelta,
) -> store::Result<Outcome> {
    for observation in batch {
        if let Observation::ClocksRead {
            process,
            api_server,
        } = *observation
        {
            let last_correction = *correction;
            let comparison =
                patiently(|| timekeeper::compare(db, lease, process, api_server, last_correction))
                    .await?;
            if comparison.outcome == Outcome::LeaseLost {
                return Ok(Outcome::LeaseLost);
            }
            *correction = comparison.correction;
        }
        observation.shift(*correction);
    }
    Ok(Outcome::Written)
}

async fn write(app: &App, lease: Lease, batch: &[Observation]) -> store::Result<Outcome> {
    match write_patiently(&app.db, lease, batch).await {
        Err(error) if store::postgres::errors::is_bad_value(&error) => {}
        other => return other,
    }
    // One object that Postgres will not take must not keep the others out.
    for observation in batch {
        let outcome = match write_patiently(&app.db, lease, slice::from_ref(observation)).await {
            Err(error) if store::postgres::errors::is_bad_value(&error) => {
                leave_out(app, lease, observation, &error).await?
            }
            other => other?,
        };
        if outcome == Outcome::LeaseLost {
            return Ok(outcome);
        }
    }
    Ok(Outcome::Written)
}

/// Makes it known that Postgres refused an observation. Its error can quote a value, so only the log gets that.
async fn leave_out(
    app: &App,
    lease: Lease,
    refused: &Observation,
    error: &store::Error,
) -> store::Result<Outcome> {
    app.collector_errors.count(Stage::Write);
    let cluster = lease.cluster;
    match refused {
        Observation::Object(sighting) => {
            let name = sighting.content.name();
            tracing::error!(%cluster, "{}/{name} cannot be stored, and is left out: {error}", sighting.resource);
            if !sighting.deleted {
                return left_out::record(&app.db, lease, sighting).await;
            }
            match left_out::end(&app.db, lease, sighting).await {
                Err(error) if store::postgres::errors::is_bad_value(&error) => {
                    left_out::record(&app.db, lease, sighting).await
                }
                other => other,
            }
        }
        Observation::Listed { resource, .. } => {
            tracing::error!(%cluster, "the list of {resource} cannot be stored: {error}");
            let detail = Some(
                "Its list could not be stored. The log of nodeledger has the cause.".to_owned(),
            );
            let failed = Observation::Interrupted {
                resource: *resource,
                state: WatchState::Failed,
                detail,
            };
            ingest::write(&app.db, lease, &[failed]).await
        }
        _ => {
            tracing::error!(%cluster, "the state of a cluster's watches cannot be stored: {error}");
            Ok(Outcome::Written)
        }
    }
}

async fn write_patiently(db: &Db, lease: Lease, batch: &[Observation]) -> store::Result<Outcome> {
    patiently(|| ingest::write(db, lease, batch)).await
}

/// Outlasts a restart of the database, so that what was seen meanwhile keeps its exact times.
async fn patiently<T, Attempt>(attempt: impl FnMut() -> Attempt) -> store::Result<T>
where
    Attempt: Future<Output = store::Result<T>>,
{
    let deadline = Instant::now() + PATIENCE;
    let may_pass = |error: &store::Error| {
        !store::postgres::errors::is_bad_value(error) && Instant::now() < deadline
    };
    attempt
        .retry(ConstantBuilder::new().without_max_times())
        .when(may_pass)
        .await
}
