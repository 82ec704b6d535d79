//! Connecting to a cluster again and again, and making sure that it is the same one.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::sync::mpsc::Sender;
use tokio::time::{Instant, sleep};

use crate::collect::demo::simulation::Simulation;
use crate::collect::kubernetes::session::Session;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time;
use crate::domain::clusters::cluster::Source;
use crate::domain::observations::observation::Observation;
use crate::service::app::App;
use crate::service::clusters::connecting::{already_connected, recognise};
use crate::service::shared::error::{Error, Result};
use crate::store::clusters::Access;
use crate::store::runtime::leases::Lease;
use crate::store::{self, PgConnection};

const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// Ends when nobody listens any more, or when the collector should start afresh.
pub async fn run(
    app: &App,
    lease: Lease,
    access: &Access,
    sink: &Sender<Observation>,
) -> Option<()> {
    if access.source == Source::Demo {
        return simulate(app, lease, access, sink).await;
    }
    let backoff = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(500))
        .with_max_delay(LONGEST_PAUSE);
    let backoff = backoff.with_jitter().without_max_times();
    let (mut pauses, mut logged) = (backoff.build(), None);
    loop {
        let started = Instant::now();
        let problem = match connect(app, lease, access).await {
            Ok(session) => {
                logged = None;
                session.watch(sink).await
            }
            Err(problem) => Some(problem),
        };
        if let Some(problem) = problem {
            if logged.replace(problem.clone()).as_ref() != Some(&problem) {
                tracing::warn!(cluster = %lease.cluster, "a cluster is unreachable: {problem}");
            }
            sink.send(Observation::Unreachable {
                problem,
                at: time::now(),
            })
            .await
            .ok()?;
        }
        if started.elapsed() > LONGEST_PAUSE * 4 {
            pauses = backoff.build();
        }
        sleep(pauses.next().unwrap_or(LONGEST_PAUSE)).await;
    }
}

async fn simulate(
    app: &App,
    lease: Lease,
    access: &Access,
    sink: &Sender<Observation>,
) -> Option<()> {
    let plan = app.config.demo?;
    let index = plan
        .cluster_names()
        .into_iter()
        .position(|name| Some(name) == access.context)?;
    let cluster = app.cluster(&lease.cluster.to_string()).await.ok()?;
    Simulation::new(&plan, index, cluster.created_at)
        .run(cluster.watched_until, sink)
        .await
}

async fn connect(app: &App, lease: Lease, access: &Access) -> Result<Session, String> {
    let session = Session::open(&app.credentials(access).await?).await?;
    bind(app, lease, access, &session)
        .await
        .map_err(Error::with_causes)?;
    Ok(session)
}

/// Binds a cluster to its UID at first contact, and holds it to that from then on.
async fn bind(app: &App, lease: Lease, access: &Access, session: &Session) -> Result<()> {
    let mut tx = app.db.begin().await?;
    store::clusters::lock(&mut tx).await?;
    let held = store::runtime::leases::renew(&mut tx, lease).await?;
    let cluster = store::clusters::list(&mut tx)
        .await?
        .into_iter()
        .find(|cluster| held && cluster.id == lease.cluster);
    let cluster =
        cluster.ok_or_else(|| Error::Conflict("Its collector is being restarted.".to_owned()))?;
    let known = recognise(&mut tx, session.uid(), &session.node_uids).await?;
    let outcome = match (cluster.uid.as_deref(), session.uid(), known) {
        (Some(bound), Some(uid), _) if bound != uid => {
            store::clusters::set_uid(&mut tx, cluster.id, bound, Some(uid)).await?;
            let problem = "Another cluster now answers at its address: the UID of kube-system has changed. Collection has \
                stopped. If it was rebuilt, an admin can accept the new UID; if not, mend the kubeconfig or archive it.";
            Err(Error::Conflict(problem.to_owned()))
        }
        (.., Some(same)) if same.id != cluster.id => {
            hand_over(app, &mut tx, lease, access, same.id).await?;
            Err(already_connected(&same))
        }
        (_, Some(uid), _) => Ok(store::clusters::set_uid(&mut tx, cluster.id, uid, None).await?),
        (Some(_), None, None) if !session.node_uids.is_empty() => {
            let problem = "It has none of the Nodes that were recorded, and its identity cannot be checked. \
                Allow reading the namespace kube-system, as deploy/rbac.yaml does.";
            Err(Error::Conflict(problem.to_owned()))
        }
        (_, None, _) => Ok(()),
    };
    tx.commit().await?;
    outcome
}

/// Another context is no new cluster: the `known` one takes over this access, unless its own is stored or flagged too.
async fn hand_over(
    app: &App,
    conn: &mut PgConnection,
    lease: Lease,
    access: &Access,
    known: ClusterId,
) -> Result<()> {
    let accesses = store::clusters::accesses(conn).await?;
    let gives_way = accesses
        .iter()
        .any(|(id, own)| *id == known && !own.source.is_stored() && !app.is_flagged(own));
    if gives_way && store::clusters::delete_if_unwatched(conn, lease.cluster).await? {
        store::runtime::leases::revoke(conn, known).await?;
        store::clusters::set_access(conn, known, access).await?;
    }
    Ok(())
}
