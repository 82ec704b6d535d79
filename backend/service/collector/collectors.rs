//! Keeps one collector at work on each cluster whose lease this process holds.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use futures::FutureExt;
use futures::future::join_all;
use tokio::sync::{Notify, mpsc};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::domain::base::ids::ClusterId;
use crate::service::clusters::connector::Connector;
use crate::service::collector::reader::Reader;
use crate::service::collector::writer::{self, Writer};
use crate::service::runtime::vitals::Vitals;
use crate::service::shared::database_trouble::DatabaseTrouble;
use crate::service::shared::error::Result;
use crate::service::templates::sealer::Sealer;
use crate::store;
use crate::store::Db;
use crate::store::clusters::Access;
use crate::store::runtime::leases::{Holder, Identity, Lease};

/// The name under which a collector's panic is counted.
const COLLECTOR_LOOP: &str = "collector";
const ROUND: Duration = Duration::from_secs(1);
/// After a failover, a connection can be dead without being closed.
const LONGEST_ROUND: Duration = Duration::from_secs(15);
/// How long collectors get at shutdown to write what they have seen.
const LAST_WRITES: Duration = Duration::from_secs(5);

/// What the collectors of one process work with.
#[derive(Clone)]
pub struct Collectors {
    pub db: Db,
    pub identity: Identity,
    pub connector: Connector,
    pub sealer: Sealer,
    pub vitals: Vitals,
    /// Spares a change of clusters the wait for the next round.
    pub clusters_changed: Arc<Notify>,
}

/// A collector that has been started.
struct Running {
    task: AbortOnDropHandle<()>,
    stop: CancellationToken,
}

/// What lasts from one round to the next.
#[derive(Default)]
struct Share {
    /// The connection by which this process holds its leases. It is made anew after a fault.
    holder: Option<Holder>,
    running: HashMap<ClusterId, Running>,
}

impl Collectors {
    /// Collects until `stop` is cancelled, then lets the collectors write what they have seen.
    pub async fn run(self, stop: CancellationToken) {
        self.vitals.add_loop(COLLECTOR_LOOP);
        let mut share = Share::default();
        stop.run_until_cancelled(self.go_round(&mut share, &stop))
            .await;

        let tasks = share.running.into_values().map(|running| running.task);
        if timeout(LAST_WRITES, join_all(tasks)).await.is_err() {
            tracing::warn!("a collector could not store all that it had seen");
        }
    }

    async fn go_round(&self, share: &mut Share, stop: &CancellationToken) {
        let mut was_failing = false;
        loop {
            let outcome = match timeout(LONGEST_ROUND, self.hold_fair_share(share, stop)).await {
                Ok(outcome) => outcome,
                Err(_) => Err(anyhow!("the database did not answer in time").into()),
            };
            if let Err(error) = &outcome {
                // A full disk leaves the connection sound. Closing it would free this process's
                // leases, and what its collectors have seen would be lost.
                if error.database_trouble() != Some(DatabaseTrouble::DiskFull) {
                    share.holder = None;
                }
                if !was_failing {
                    tracing::warn!("cannot share out the clusters: {}", error.with_causes());
                }
            }
            was_failing = outcome.is_err();

            tokio::select! {
                () = sleep(ROUND) => {}
                () = self.clusters_changed.notified() => {}
            }
        }
    }

    /// Takes free clusters up to this process's even share, and gives up those beyond it.
    async fn hold_fair_share(&self, share: &mut Share, stop: &CancellationToken) -> Result<()> {
        let holder = match &mut share.holder {
            Some(holder) => holder,
            empty => empty.insert(Holder::new(&self.db, self.identity.clone()).await?),
        };
        let running = &mut share.running;

        let mut wanted = HashMap::new();
        for (cluster, access) in store::clusters::accesses(holder.conn()).await? {
            if self.connector.can_reach(&access) {
                wanted.insert(cluster, access);
            }
        }
        running.retain(|cluster, _| wanted.contains_key(cluster));

        let ended = self.remove_ended(running);
        if !ended.is_empty() {
            holder.release(&ended).await?;
        }

        let fair_share = wanted.len().div_ceil(holder.count_holders().await?);
        stop_surplus(running, fair_share);

        wanted.retain(|cluster, _| !running.contains_key(cluster));
        let idle: Vec<ClusterId> = wanted.keys().copied().collect();
        let room = fair_share.saturating_sub(running.len());
        for lease in holder.take(&idle, room).await? {
            if let Some(access) = wanted.remove(&lease.cluster) {
                running.insert(lease.cluster, self.start(lease, access, stop.child_token()));
            }
        }
        Ok(())
    }

    /// Removes the collectors that have ended, and returns their clusters. Those get new
    /// collectors.
    fn remove_ended(&self, running: &mut HashMap<ClusterId, Running>) -> Vec<ClusterId> {
        let mut ended = Vec::new();
        for (cluster, collector) in running.extract_if(|_, collector| collector.task.is_finished())
        {
            if let Some(Err(panic)) = collector.task.now_or_never() {
                tracing::error!(%cluster, "a collector has failed, and is started again: {panic}");
                self.vitals.count_restart(COLLECTOR_LOOP);
            }
            ended.push(cluster);
        }
        ended
    }

    fn start(&self, lease: Lease, access: Access, stop: CancellationToken) -> Running {
        let task = tokio::spawn(self.clone().collect(lease, access, stop.clone()));
        Running {
            task: AbortOnDropHandle::new(task),
            stop,
        }
    }

    /// Reads a cluster and writes what it says, until the lease is lost or the process stops.
    async fn collect(self, lease: Lease, access: Access, stop: CancellationToken) {
        // The queue is bounded, so that a slow database holds the reader back.
        let (sink, queue) = mpsc::channel(writer::BATCH);
        let writer = Writer {
            db: self.db.clone(),
            sealer: self.sealer,
            vitals: self.vitals,
            lease,
        };
        let writing = AbortOnDropHandle::new(tokio::spawn(writer.run(queue)));

        let reader = Reader {
            db: self.db,
            connector: self.connector,
            lease,
            access,
        };
        tokio::select! {
            () = reader.run(&sink) => {}
            () = sink.closed() => {}
            () = stop.cancelled() => {}
        }

        // The writer ends when it has emptied the queue.
        drop(sink);
        if let Err(ending) = writing.await
            && let Ok(panic) = ending.try_into_panic()
        {
            std::panic::resume_unwind(panic);
        }
    }
}

/// Stops the collectors beyond the share. Each writes what it has seen before it ends.
fn stop_surplus(running: &HashMap<ClusterId, Running>, fair_share: usize) {
    let mut at_work = 0;
    for collector in running.values() {
        if collector.stop.is_cancelled() {
            continue;
        }
        at_work += 1;
        if at_work > fair_share {
            collector.stop.cancel();
        }
    }
}
