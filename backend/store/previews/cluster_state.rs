//! Building a cluster's [`ClusterState`] from its stored rows.

use std::collections::HashMap;

use futures::TryStreamExt;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, NodeId};
use crate::domain::base::time::Time;
use crate::domain::costs::billing::Billing;
use crate::domain::costs::price_needs;
use crate::domain::kubernetes::pod::Pod;
use crate::domain::kubernetes::snapshot::Resources;
use crate::domain::prices::catalog::Catalog;
use crate::domain::prices::shape::Shape;
use crate::domain::records::object::Object;
use crate::domain::records::tenure::Payer;
use crate::domain::state::cluster::{ClusterInputs, ClusterState};
use crate::domain::state::derive::BareNode;
use crate::domain::state::node::priced_from;
use crate::domain::state::pods::PodsByNode;
use crate::store::costs::pricing::off_runtime;
use crate::store::costs::{catalog, fees};
use crate::store::ingest::evidence;

/// Which of the running pods a state is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pods {
    All,
    /// Those that are marked as not to be disrupted, and those that give a Fargate node its size.
    Annotated,
}

/// The state of a cluster as it was last seen, at the prices that hold `now`.
pub async fn load(
    conn: &mut PgConnection,
    cluster: ClusterId,
    wanted: Pods,
    now: Time,
) -> Result<ClusterState> {
    let objects = objects_of_live_nodes(conn, cluster).await?;
    let evidence = evidence::load(conn, cluster, &BareNode::group(&objects)).await?;
    let inputs = ClusterInputs {
        cluster,
        objects,
        pods: running_pods(conn, cluster, wanted).await?,
        evidence,
        payers: payers(conn, cluster).await?,
        control_plane: fees::control_plane(conn, cluster).await?,
    };
    let catalog = catalog_for(conn, cluster, now).await?;

    off_runtime(move || ClusterState::of(inputs, &catalog, now)).await
}

async fn objects_of_live_nodes(conn: &mut PgConnection, cluster: ClusterId) -> Result<Vec<Object>> {
    sqlx::query_scalar!(
        "SELECT o.body FROM nodes n JOIN objects o ON o.node_id = n.id
         WHERE n.cluster_id = $1 AND n.ended_at IS NULL",
        cluster.0,
    )
    .fetch_all(conn)
    .await
}

async fn running_pods(
    conn: &mut PgConnection,
    cluster: ClusterId,
    wanted: Pods,
) -> Result<PodsByNode> {
    let mut rows = sqlx::query!(
        "SELECT namespace, name, owner_kind, owner_name, node_name,
                cpu_millis, memory_bytes, gpus, gpu_slices,
                do_not_disrupt, disruption, provisioned, created_at, scheduled_at
         FROM pods
         WHERE cluster_id = $1 AND ended_at IS NULL
           AND ($2 OR do_not_disrupt IS NOT NULL OR provisioned IS NOT NULL)",
        cluster.0,
        wanted == Pods::All,
    )
    .fetch(conn);

    let mut pods = PodsByNode::default();
    while let Some(row) = rows.try_next().await? {
        pods.add(&Pod {
            namespace: row.namespace,
            name: row.name,
            owner_kind: row.owner_kind,
            owner_name: row.owner_name,
            node_name: row.node_name,
            requests: Resources {
                cpu_millis: row.cpu_millis,
                memory_bytes: row.memory_bytes,
                gpus: row.gpus,
                gpu_slices: row.gpu_slices,
                ..Resources::default()
            },
            do_not_disrupt: row.do_not_disrupt,
            disruption: row.disruption,
            provisioned: row.provisioned,
            created_at: row.created_at,
            scheduled_at: row.scheduled_at,
            ..Pod::default()
        });
    }
    Ok(pods)
}

/// Who pays for each live node whose machine another cluster had first.
async fn payers(conn: &mut PgConnection, cluster: ClusterId) -> Result<HashMap<NodeId, Payer>> {
    let rows = sqlx::query!(
        r#"SELECT id, paid_by AS "paid_by!: NodeId", paid_by_until FROM nodes
           WHERE cluster_id = $1 AND ended_at IS NULL AND paid_by IS NOT NULL"#,
        cluster.0,
    )
    .fetch_all(conn)
    .await?;

    let mut payers = HashMap::new();
    for row in rows {
        let payer = Payer {
            node: row.paid_by,
            until: row.paid_by_until,
        };
        payers.insert(row.id, payer);
    }
    Ok(payers)
}

/// The prices of the live nodes and of the cluster's fees. The nodes' stored billing says which
/// those are.
async fn catalog_for(conn: &mut PgConnection, cluster: ClusterId, now: Time) -> Result<Catalog> {
    let billings = sqlx::query_scalar!(
        r#"SELECT billing AS "billing!: Billing" FROM nodes
           WHERE cluster_id = $1 AND ended_at IS NULL AND billing IS NOT NULL"#,
        cluster.0,
    )
    .fetch_all(&mut *conn)
    .await?;

    let machines = Vec::from_iter(&billings);
    let starts = billings.iter().map(|billing| priced_from(billing, now));
    let earliest_start = starts.min().unwrap_or(now);
    let mut catalog = catalog::for_machines(conn, &machines, earliest_start).await?;

    // A cluster without nodes has no region, and can still have a fee that holds in all regions.
    let no_region = Shape::default();
    let mut places = price_needs::shapes(&machines);
    places.push(&no_region);
    let fee_prices = catalog::fee_prices(conn, &places).await?;
    catalog.prices.extend(fee_prices);
    Ok(catalog)
}
