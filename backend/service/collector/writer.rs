//! The writing half of a collector. It stores a cluster's observations in batches, each of which is
//! whatever came in while the last one was written.

use std::time::Duration;
use std::{io, slice};

use chrono::TimeDelta;
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, sleep, timeout};

use crate::domain::base::time;
use crate::domain::base::time::Time;
use crate::domain::kubernetes::resource::WatchState;
use crate::domain::observations::observation::{Observation, Sighting};
use crate::service::collector::backlog::Backlog;
use crate::service::collector::timekeeper::{self, ClockReading};
use crate::service::runtime::vitals::{Stage, Vitals, WriteFault};
use crate::service::shared::database_trouble::DatabaseTrouble;
use crate::service::shared::error::Result;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::Db;
use crate::store::ingest::{self, Outcome, left_out};
use crate::store::postgres::errors::is_bad_value;
use crate::store::runtime::leases;
use crate::store::runtime::leases::Lease;

/// The most observations in one transaction. Peak memory grows with it, since one batch is being
/// written while the next waits.
pub const BATCH: usize = 500;
/// With nothing to write, an empty batch keeps the lease.
const RENEWAL: Duration = Duration::from_secs(leases::TERM.as_secs() / 4);
const BETWEEN_ATTEMPTS: Duration = Duration::from_secs(1);
/// This is longer than Postgres lets a statement of a collector run.
const LONGEST_ATTEMPT: Duration = Duration::from_mins(10);
/// How long an error that is not known to pass is retried. The collector then starts afresh.
const PATIENCE: Duration = Duration::from_secs(60);
/// A busy or restarting database is not worth showing until it has lasted this long.
const BRIEF_TROUBLE: Duration = Duration::from_secs(15);

pub struct Writer {
    pub db: Db,
    pub sealer: Sealer,
    pub vitals: Vitals,
    pub lease: Lease,
}

/// A fault is shown only for as long as its writer exists.
impl Drop for Writer {
    fn drop(&mut self) {
        self.vitals.clear_write_fault(self.lease.cluster);
    }
}

impl Writer {
    /// Ends when the reader has, or when writing has become impossible. The next collector then
    /// lists everything anew.
    pub async fn run(self, queue: Receiver<Observation>) {
        let cluster = self.lease.cluster;
        let mut backlog = Backlog::new(queue);
        let mut clock_correction = TimeDelta::zero();

        while let Some(mut batch) = backlog.next_batch(BATCH, RENEWAL).await {
            self.count_reader_errors(&batch);
            match self
                .store(&mut batch, &mut clock_correction, &mut backlog)
                .await
            {
                Ok(Outcome::Written) => {}
                Ok(Outcome::LeaseLost) => {
                    tracing::info!(%cluster, "a cluster has passed to another process");
                    return;
                }
                Err(error) => {
                    self.vitals.count_collector_error(Stage::Write);
                    let cause = error.with_causes();
                    tracing::warn!(%cluster, "cannot store what a cluster reports: {cause}");
                    return;
                }
            }
        }
    }

    fn count_reader_errors(&self, batch: &[Observation]) {
        for observation in batch {
            let stage = match observation {
                Observation::Unreachable { .. } => Stage::Connect,
                Observation::Interrupted {
                    resource, state, ..
                } if state.is_fault_of(*resource) => Stage::Watch,
                _ => continue,
            };
            self.vitals.count_collector_error(stage);
        }
    }

    async fn store(
        &self,
        batch: &mut [Observation],
        clock_correction: &mut TimeDelta,
        backlog: &mut Backlog,
    ) -> Result<Outcome> {
        self.sealer.seal_observations(batch)?;
        if self.correct_times(batch, clock_correction, backlog).await? == Outcome::LeaseLost {
            return Ok(Outcome::LeaseLost);
        }
        match self.write(batch, backlog).await {
            Err(error) if is_bad_value(&error) => self.write_one_by_one(batch, backlog).await,
            outcome => Ok(outcome?),
        }
    }

    /// Puts a batch on the clock that is believed. Each reading of the clocks holds for what
    /// follows it.
    async fn correct_times(
        &self,
        batch: &mut [Observation],
        correction: &mut TimeDelta,
        backlog: &mut Backlog,
    ) -> Result<Outcome> {
        for observation in batch {
            if let Observation::ClocksRead {
                process,
                api_server,
            } = *observation
            {
                let reading = ClockReading {
                    process,
                    api_server,
                };
                let last_correction = *correction;
                let compare =
                    || timekeeper::compare(&self.db, self.lease, reading, last_correction);
                let comparison = self.persist(backlog, compare).await?;
                if comparison.outcome == Outcome::LeaseLost {
                    return Ok(Outcome::LeaseLost);
                }
                *correction = comparison.correction;
            }
            observation.shift(*correction);
        }
        Ok(Outcome::Written)
    }

    async fn write(&self, batch: &[Observation], backlog: &mut Backlog) -> store::Result<Outcome> {
        self.persist(backlog, || ingest::write(&self.db, self.lease, batch))
            .await
    }

    /// One object that Postgres will not take must not keep the others of its batch out.
    async fn write_one_by_one(
        &self,
        batch: &[Observation],
        backlog: &mut Backlog,
    ) -> Result<Outcome> {
        for observation in batch {
            let outcome = match self.write(slice::from_ref(observation), backlog).await {
                Err(error) if is_bad_value(&error) => self.leave_out(observation, &error).await?,
                outcome => outcome?,
            };
            if outcome == Outcome::LeaseLost {
                return Ok(Outcome::LeaseLost);
            }
        }
        Ok(Outcome::Written)
    }

    /// Makes it known that Postgres refused an observation. The error can quote a value, so only
    /// the log gets it.
    async fn leave_out(
        &self,
        refused: &Observation,
        error: &store::Error,
    ) -> store::Result<Outcome> {
        self.vitals.count_collector_error(Stage::Write);
        let cluster = self.lease.cluster;
        match refused {
            Observation::Object(sighting) => {
                let object = format!("{}/{}", sighting.resource, sighting.content.name());
                tracing::error!(%cluster, "{object} cannot be stored, and is left out: {error}");
                self.leave_out_object(sighting).await
            }
            Observation::Listed { resource, .. } => {
                tracing::error!(%cluster, "the list of {resource} cannot be stored: {error}");
                let detail = "Its list could not be stored. The log of nodeledger has the cause.";
                let failed = Observation::Interrupted {
                    resource: *resource,
                    state: WatchState::Failed,
                    detail: Some(detail.to_owned()),
                };
                ingest::write(&self.db, self.lease, &[failed]).await
            }
            _ => {
                tracing::error!(%cluster, "the state of the watches cannot be stored: {error}");
                Ok(Outcome::Written)
            }
        }
    }

    async fn leave_out_object(&self, sighting: &Sighting) -> store::Result<Outcome> {
        // The end of an object can usually be stored even if its last state cannot.
        if sighting.deleted {
            match left_out::end(&self.db, self.lease, sighting).await {
                Err(error) if is_bad_value(&error) => {}
                outcome => return outcome,
            }
        }
        left_out::record(&self.db, self.lease, sighting).await
    }

    /// Makes an attempt, and repeats it for as long as the database is down, busy or full. So what
    /// has been seen is never dropped. The backlog takes in what the reader sees meanwhile.
    async fn persist<T, Attempt>(
        &self,
        backlog: &mut Backlog,
        attempt: impl Fn() -> Attempt,
    ) -> store::Result<T>
    where
        Attempt: Future<Output = store::Result<T>>,
    {
        let attempt = || within_time_limit(attempt());

        let started = Instant::now();
        let started_at = time::now();
        let mut outcome = attempt().await;

        while let Err(error) = &outcome {
            let trouble = DatabaseTrouble::of(error);
            let is_out_of_patience = trouble.is_none() && started.elapsed() > PATIENCE;
            if is_bad_value(error) || is_out_of_patience {
                return outcome;
            }
            if trouble == Some(DatabaseTrouble::DiskFull) || started.elapsed() > BRIEF_TROUBLE {
                self.show_fault(error, started_at);
            }

            let next_attempt = async {
                sleep(BETWEEN_ATTEMPTS).await;
                attempt().await
            };
            outcome = tokio::select! {
                outcome = next_attempt => outcome,
                never = backlog.hold_arrivals() => match never {},
            };
        }

        let cluster = self.lease.cluster;
        if self.vitals.clear_write_fault(cluster) {
            tracing::info!(%cluster, "what a cluster reports is being stored again");
        }
        outcome
    }

    /// Shows on the cluster's page why its news cannot be stored, and logs each new reason once.
    fn show_fault(&self, error: &store::Error, since: Time) {
        let cause = match DatabaseTrouble::of(error) {
            Some(DatabaseTrouble::DiskFull) => DatabaseTrouble::DiskFull.to_string(),
            Some(_) => "The database is too busy, or is not answering.".to_owned(),
            None => "The log of nodeledger has the cause.".to_owned(),
        };
        let reason = format!("What it reports cannot be stored. {cause}");

        let cluster = self.lease.cluster;
        if self
            .vitals
            .set_write_fault(cluster, WriteFault { reason, since })
        {
            self.vitals.count_collector_error(Stage::Write);
            tracing::error!(%cluster, "cannot store what a cluster reports: {error}. {cause}");
        }
    }
}

/// Gives up on a connection that has died without being closed, as after a failover. Postgres's own
/// time limit is of no help then.
async fn within_time_limit<T>(attempt: impl Future<Output = store::Result<T>>) -> store::Result<T> {
    match timeout(LONGEST_ATTEMPT, attempt).await {
        Ok(outcome) => outcome,
        Err(_) => Err(store::Error::Io(io::ErrorKind::TimedOut.into())),
    }
}
