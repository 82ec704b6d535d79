//! Writing a cluster's observations in batches: whatever came in while the last batch was written.

use std::time::{Duration, Instant};

use backon::{ConstantBuilder, Retryable};
use tokio::{sync::mpsc::Receiver, time::timeout};

use crate::{
    domain::{cluster::WatchState, observation::Observation},
    service::{App, health::Stage},
    store::{
        self, Db,
        ingest::{self, Outcome},
        leases::{self, Lease},
    },
};

/// Peak memory grows with it: one batch is being written while the next waits.
pub const BATCH: usize = 500;
const PATIENCE: Duration = Duration::from_secs(60);
/// With nothing to write, an empty batch keeps the lease.
const RENEWAL: Duration = Duration::from_secs(leases::TERM.as_secs() / 4);

/// Ends when the queue does, or when writing has become impossible. The next collector then lists everything anew.
pub async fn run(app: App, lease: Lease, mut queue: Receiver<Observation>) {
    let mut batch = Vec::new();
    while timeout(RENEWAL, queue.recv_many(&mut batch, BATCH)).await != Ok(0) {
        for stage in batch.iter().filter_map(failed_stage) {
            app.collector_errors.count(stage);
        }
        match write(&app.db, lease, &batch).await {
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
        Observation::Interrupted { state: WatchState::Failed | WatchState::Forbidden, .. } => Some(Stage::Watch),
        _ => None,
    }
}

async fn write(db: &Db, lease: Lease, batch: &[Observation]) -> store::Result<Outcome> {
    match write_patiently(db, lease, batch).await {
        Err(error) if store::is_bad_value(&error) => {}
        other => return other,
    }
    // One object that Postgres will not take must not keep the others out.
    for observation in batch.chunks(1) {
        match write_patiently(db, lease, observation).await {
            Err(error) if store::is_bad_value(&error) => {
                tracing::error!(cluster = %lease.cluster, "an object cannot be stored, and is left out: {error}");
            }
            Ok(Outcome::Written) => {}
            other => return other,
        }
    }
    Ok(Outcome::Written)
}

/// Outlasts a restart of the database, so that what was seen meanwhile keeps its exact times.
async fn write_patiently(db: &Db, lease: Lease, batch: &[Observation]) -> store::Result<Outcome> {
    let (attempt, deadline) = (|| ingest::write(db, lease, batch), Instant::now() + PATIENCE);
    let may_pass = |error: &store::Error| !store::is_bad_value(error) && Instant::now() < deadline;
    attempt.retry(ConstantBuilder::new().without_max_times()).when(may_pass).await
}
