//! Keeping one collector at work on each cluster whose lease this process holds.

mod reader;
mod registry;
mod writer;

use std::{collections::HashMap, time::Duration};

use tokio::{sync::mpsc, time::timeout};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{App, Result};
use crate::{
    domain::ids::ClusterId,
    store::{
        self,
        clusters::Access,
        leases::{Holder, Lease},
    },
};

const ROUND: Duration = Duration::from_secs(1);
/// How long collectors get at shutdown to write what they have seen.
const LAST_WRITES: Duration = Duration::from_secs(5);

type Collectors = HashMap<ClusterId, AbortOnDropHandle<()>>;

pub async fn supervise(app: &App, stop: &CancellationToken) {
    let (mut holder, mut collectors, mut failing) = (None, Collectors::new(), false);
    let rounds = async {
        loop {
            collectors.retain(|_, collector| !collector.is_finished());
            match take_free_clusters(app, &mut holder, &mut collectors, stop).await {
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
    stop.run_until_cancelled(rounds).await;
    let _ = timeout(LAST_WRITES, futures::future::join_all(collectors.into_values())).await;
}

async fn take_free_clusters(
    app: &App,
    holder: &mut Option<Holder>,
    collectors: &mut Collectors,
    stop: &CancellationToken,
) -> Result<()> {
    let holder = match holder {
        Some(holder) => holder,
        None => holder.insert(Holder::new(&app.db).await?),
    };
    let accesses = store::clusters::accesses(holder.conn()).await?;
    let wanted: HashMap<_, _> = accesses.into_iter().filter(|(_, access)| app.can_reach(access)).collect();
    collectors.retain(|id, _| wanted.contains_key(id));
    let idle: Vec<_> = wanted.keys().copied().filter(|id| !collectors.contains_key(id)).collect();
    for lease in holder.take(&idle).await? {
        if let Some(access) = wanted.get(&lease.cluster) {
            let collector = tokio::spawn(collect(app.clone(), lease, access.clone(), stop.clone()));
            collectors.insert(lease.cluster, AbortOnDropHandle::new(collector));
        }
    }
    Ok(())
}

/// Reads a cluster and writes what it says, until the lease is lost or the process stops.
async fn collect(app: App, lease: Lease, access: Access, stop: CancellationToken) {
    // Bounded, so that a slow database holds the reader back.
    let (sink, queue) = mpsc::channel(writer::BATCH);
    let writer = AbortOnDropHandle::new(tokio::spawn(writer::run(app.db.clone(), lease, queue)));
    tokio::select! {
        _ = reader::run(&app, lease, &access, &sink) => {}
        () = sink.closed() => {}
        () = stop.cancelled() => {}
    }
    drop(sink);
    let _ = writer.await;
}
