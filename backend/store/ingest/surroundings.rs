//! Reading the events, pods and pools around some nodes, from which their causes are derived.

use std::collections::HashMap;

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, EventId, NodeId, ObjectId, PoolId};
use crate::domain::history::cause::EndKind;
use crate::domain::history::event::{Event, Recorded};
use crate::domain::history::node_evidence::{
    Earlier, Nomination, PodFacts, PoolFacts, SCALE_UP_LEAD, SCALE_UP_SKEW, WaitedPod,
};
use crate::domain::history::surroundings::Surroundings;
use crate::domain::history::waiting::{self, RETRY_REACH, SAME_BATCH};
use crate::domain::state::derive::BareNode;
use crate::store::history::events;
use crate::store::postgres::columns::column;

pub async fn load(
    conn: &mut PgConnection,
    cluster: ClusterId,
    nodes: &[BareNode<'_>],
) -> Result<Surroundings> {
    let first_contact = sqlx::query_scalar!(
        "SELECT first_contact_at FROM clusters WHERE id = $1",
        cluster.0
    )
    .fetch_one(&mut *conn)
    .await?;

    let mut pods = HashMap::new();
    add_pods_at_launch(conn, nodes, &mut pods).await?;
    add_pods_not_evicted(conn, nodes, &mut pods).await?;

    Ok(Surroundings {
        first_contact,
        events: events_by_object(conn, nodes).await?,
        scale_ups: scale_ups(conn, cluster, nodes).await?,
        nominations: nominations(conn, cluster, nodes).await?,
        pools: pool_facts(conn, cluster).await?,
        pods,
        earlier: earlier_causes(conn, nodes).await?,
    })
}

/// The launches without a cause that Karpenter's nominations for these objects may explain.
pub async fn followers(
    conn: &mut PgConnection,
    cluster: ClusterId,
    objects: &[ObjectId],
) -> Result<Vec<ObjectId>> {
    sqlx::query_file_scalar!(
        "backend/store/ingest/sql/followers.sql",
        cluster.0,
        &column(objects, |id| id.0),
        SAME_BATCH.as_seconds_f64(),
        RETRY_REACH.as_seconds_f64(),
    )
    .fetch_all(conn)
    .await
}

async fn events_by_object(
    conn: &mut PgConnection,
    nodes: &[BareNode<'_>],
) -> Result<HashMap<ObjectId, Vec<Recorded>>> {
    let mut object_ids = Vec::new();
    for node in nodes {
        object_ids.extend(node.objects.iter().map(|object| object.id));
    }

    let mut by_object: HashMap<ObjectId, Vec<Recorded>> = HashMap::new();
    for (object, event) in events::of_objects(conn, &object_ids).await? {
        by_object.entry(object).or_default().push(event);
    }
    Ok(by_object)
}

/// The autoscaler's scale-ups that could have brought the nodes which have no claim, oldest first.
async fn scale_ups(
    conn: &mut PgConnection,
    cluster: ClusterId,
    nodes: &[BareNode<'_>],
) -> Result<Vec<Recorded>> {
    let joined_at: Vec<_> = nodes
        .iter()
        .filter(|node| node.record.claim.is_none())
        .filter_map(|node| node.record.registered_at)
        .collect();
    sqlx::query_file_as!(
        Recorded,
        "backend/store/ingest/sql/scale_ups.sql",
        cluster.0,
        &joined_at,
        SCALE_UP_LEAD.as_seconds_f64(),
        SCALE_UP_SKEW.as_seconds_f64(),
    )
    .fetch_all(conn)
    .await
}

/// Karpenter's nominations for the claims that were created around those of the nodes.
async fn nominations(
    conn: &mut PgConnection,
    cluster: ClusterId,
    nodes: &[BareNode<'_>],
) -> Result<Vec<Nomination>> {
    let claims_created_at: Vec<_> = nodes
        .iter()
        .filter_map(|node| node.record.claim.as_ref())
        .map(|claim| claim.latest.created_at)
        .collect();
    if claims_created_at.is_empty() {
        return Ok(Vec::new());
    }

    let rows = sqlx::query_file!(
        "backend/store/ingest/sql/nominations.sql",
        cluster.0,
        &claims_created_at,
        RETRY_REACH.as_seconds_f64(),
        SAME_BATCH.as_seconds_f64(),
    )
    .fetch_all(conn)
    .await?;

    let nominations = rows.into_iter().map(|row| Nomination {
        recorded: Recorded {
            id: row.id,
            event: row.event,
        },
        pool: row.pool,
        claim_created_at: row.claim_created_at,
        claim_deleted_at: row.claim_deleted_at,
        pod_created_at: row.pod_created_at,
        pod_waited_until: row.pod_waited_until,
    });
    Ok(nominations.collect())
}

/// The pools that have a fixed size or have been deleted. The others explain nothing.
async fn pool_facts(
    conn: &mut PgConnection,
    cluster: ClusterId,
) -> Result<HashMap<PoolId, PoolFacts>> {
    let rows = sqlx::query!(
        "SELECT id, replicas, shrunk_at, deleted_at FROM pools
         WHERE cluster_id = $1 AND (replicas IS NOT NULL OR deleted_at <> '{}')",
        cluster.0,
    )
    .fetch_all(conn)
    .await?;

    let mut pools = HashMap::new();
    for row in rows {
        let facts = PoolFacts {
            replicas: row.replicas,
            shrunk_at: row.shrunk_at,
            deleted_at: row.deleted_at,
        };
        pools.insert(row.id, facts);
    }
    Ok(pools)
}

/// Adds the pods that waited for each Node, and how many daemons it got as it joined.
async fn add_pods_at_launch(
    conn: &mut PgConnection,
    nodes: &[BareNode<'_>],
    facts: &mut HashMap<ObjectId, PodFacts>,
) -> Result<()> {
    let mut node_ids = Vec::new();
    let mut asked_at = Vec::new();
    for BareNode { record, .. } in nodes {
        if let Some(node) = &record.node
            && let Some(at) = waiting::asked_at(record)
        {
            node_ids.push(node.id.0);
            asked_at.push(at);
        }
    }
    if node_ids.is_empty() {
        return Ok(());
    }

    let waited = sqlx::query_file!(
        "backend/store/ingest/sql/waited_pods.sql",
        &node_ids,
        &asked_at
    )
    .fetch_all(&mut *conn)
    .await?;
    for row in waited {
        facts.entry(row.node).or_default().waited.push(WaitedPod {
            id: row.id,
            path: row.path,
            created_at: row.created_at,
            scheduled_at: row.scheduled_at,
        });
    }

    let daemons_by_node = sqlx::query!(
        "SELECT id, daemons FROM objects WHERE id = ANY($1)",
        &node_ids
    )
    .fetch_all(conn)
    .await?;
    for row in daemons_by_node {
        facts.entry(row.id).or_default().daemons = row.daemons.map(|daemons| daemons.len());
    }
    Ok(())
}

/// Adds the workloads' pods that are still on each Node that is being drained.
async fn add_pods_not_evicted(
    conn: &mut PgConnection,
    nodes: &[BareNode<'_>],
    facts: &mut HashMap<ObjectId, PodFacts>,
) -> Result<()> {
    let mut draining = Vec::new();
    for BareNode { record, .. } in nodes {
        if let Some(node) = &record.node
            && node.gone.is_none()
            && record.is_being_deleted()
        {
            draining.push(node.id.0);
        }
    }
    if draining.is_empty() {
        return Ok(());
    }

    // A running pod is matched as the index `pods_object` spells it.
    let pods = sqlx::query!(
        r#"SELECT object_id AS "node!: ObjectId", namespace || '/' || name AS "path!" FROM pods
           WHERE object_id = ANY($1) AND is_workload AND coalesce(ended_at, 'infinity') = 'infinity'
           ORDER BY namespace, name"#,
        &draining,
    )
    .fetch_all(conn)
    .await?;
    for pod in pods {
        let on_node = facts.entry(pod.node).or_default();
        on_node.not_evicted.push(pod.path);
    }
    Ok(())
}

async fn earlier_causes(
    conn: &mut PgConnection,
    nodes: &[BareNode<'_>],
) -> Result<HashMap<NodeId, Earlier>> {
    let node_ids = column(nodes, |node| node.record.id.0);
    let rows = sqlx::query_file!("backend/store/ingest/sql/earlier_causes.sql", &node_ids)
        .fetch_all(conn)
        .await?;

    let mut by_node = HashMap::new();
    for row in rows {
        let earlier = Earlier {
            start: row.start_cause,
            end: row.end_cause,
            launched_for: row.launched_for,
            lost_events: row.lost_events.into_iter().map(EventId).collect(),
        };
        by_node.insert(row.id, earlier);
    }
    Ok(by_node)
}
