//! Keeping one collector at work on each cluster whose lease this process holds.

pub mod derivation;
pub mod reader;
pub mod registry;
pub mod sharing;
pub mod timekeeper;
pub mod writer;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::anyhow;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::domain::base::ids::ClusterId;
use crate::service::app::App;
use crate::service::shared::error::Result;
use crate::store;
use crate::store::clusters::Access;
use crate::store::runtime::leases::{Holder, Identity, Lease};

const ROUND: Duration = Duration::from_secs(1);
/// After a failover, a connection can be dead without being closed.
const LONGEST_ROUND: Duration = Duration::from_secs(15);
/// How long collectors get at shutdown to write what they have seen.
const LAST_WRITES: Duration = Duration::from_secs(5);

struct Collector {
    task: AbortOnDropHandle<()>,
    stop: CancellationToken,
}

type Collectors = HashMap<ClusterId, Collector>;

pub async fn supervise(app: &App, stop: &CancellationToken) {
    let (mut holder, mut collectors, mut failing) = (None, Collectors::new(), false);
    let identity = Identity::new(app.reach_digest(), app.config.is_alone);
    let rounds = async {
        loop {
            let round = timeout(
                LONGEST_ROUND,
                hold_fair_share(app, &identity, &mut holder, &mut collectors, stop),
            )
            .await;
            match round
                .unwrap_or_else(|_| Err(anyhow!("the database did not answer in time").into()))
            {
                Ok(()) => failing = false,
                Err(error) => {
                    holder = None;
                    if !std::mem::replace(&mut failing, true) {
                        tracing::warn!("cannot share out the clusters: {}", error.with_causes());
                    }
                }
            }
            let _ = timeout(ROUND, app.clusters_changed.notified()).await;
        }
    };
    tokio::join!(
        stop.run_until_cancelled(rounds),
        stop.run_until_cancelled(sharing::run(app))
    );
    let _ = timeout(
        LAST_WRITES,
        futures::future::join_all(collectors.into_values().map(|collector| collector.task)),
    )
    .await;
}

/// Takes free clusters up to this process's share, and gives up those beyond it.
async fn hold_fair_share(
    app: &App,
    identity: &Identity,
    holder: &mut Option<Holder>,
    collectors: &mut Collectors,
    stop: &CancellationToken,
) -> Result<()> {
    let holder = match holder {
        Some(holder) => holder,
        None => holder.insert(Holder::new(&app.db, identity.clone()).await?),
    };
    let accesses = store::clusters::accesses(holder.conn()).await?;
    let wanted: HashMap<_, _> = accesses
        .into_iter()
        .filter(|(_, access)| app.can_reach(access))
        .collect();
    collectors.retain(|id, _| wanted.contains_key(id));
    let ended = Vec::from_iter(
        collectors
            .extract_if(|_, collector| collector.task.is_finished())
            .map(|(id, _)| id),
    );
    if !ended.is_empty() {
        holder.release(&ended).await?;
    }
    let share = wanted.len().div_ceil(holder.count_holders().await?);
    let at_work = collectors
        .values()
        .filter(|collector| !collector.stop.is_cancelled());
    // Each writes what it has seen before it ends.
    Vec::from_iter(at_work.skip(share))
        .iter()
        .for_each(|collector| collector.stop.cancel());

    let idle: Vec<_> = wanted
        .keys()
        .copied()
        .filter(|id| !collectors.contains_key(id))
        .collect();
    for lease in holder
        .take(&idle, share.saturating_sub(collectors.len()))
        .await?
    {
        if let Some(access) = wanted.get(&lease.cluster) {
            let stop = stop.child_token();
            let task = AbortOnDropHandle::new(tokio::spawn(collect(
                app.clone(),
                lease,
                access.clone(),
                stop.clone(),
            )));
            collectors.insert(lease.cluster, Collector { task, stop });
        }
    }
    Ok(())
}

/// Reads a cluster and writes what it says, until the lease is lost or the process stops.
async fn collect(app: App, lease: Lease, access: Access, stop: CancellationToken) {
    // Bounded, so that a slow database holds the reader back.
    let (sink, queue) = mpsc::channel(writer::BATCH);
    let writer = AbortOnDropHandle::new(tokio::spawn(writer::run(app.clone(), lease, queue)));
    tokio::select! {
        _ = reader::run(&app, lease, &access, &sink) => {}
        () = sink.closed() => {}
        () = stop.cancelled() => {}
    }
    drop(sink);
    let _ = writer.await;
}
