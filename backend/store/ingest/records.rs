//! Storing derived records, with their pools and the events and pods that their causes cite.

use std::collections::BTreeMap;

use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::ClusterId;
use crate::domain::costs::profile::Profile;
use crate::domain::state::derive::DerivedNode;
use crate::store::allocation::stale;
use crate::store::ingest::node_row::NodeRow;

/// Stores the nodes' records in the place of those that their objects had before.
pub async fn replace(
    conn: &mut PgConnection,
    cluster: ClusterId,
    nodes: &[DerivedNode],
) -> Result<()> {
    add_pools(conn, cluster, nodes).await?;
    delete_old_records(conn, nodes).await?;
    insert_records(conn, cluster, nodes).await?;
    cite_pods(conn, nodes).await
}

/// Adds the pools that the nodes are or were in, unless they are stored already.
async fn add_pools(
    conn: &mut PgConnection,
    cluster: ClusterId,
    nodes: &[DerivedNode],
) -> Result<()> {
    // Any one of a pool's nodes tells its name and provisioner.
    let mut profile_by_pool = BTreeMap::new();
    for DerivedNode { record, .. } in nodes {
        let mut profiles = vec![Profile::of_record(record)];
        if let Some(billing) = &record.billing {
            let earlier = billing.earlier_profiles.iter();
            profiles.extend(earlier.map(|earlier| earlier.profile.clone()));
        }
        for profile in profiles {
            if let Some(id) = profile.pool_id(cluster) {
                profile_by_pool.insert(id, profile);
            }
        }
    }

    let mut ids = Vec::new();
    let mut provisioners = Vec::new();
    let mut names = Vec::new();
    for (id, profile) in &profile_by_pool {
        ids.push(id.0);
        provisioners.push(profile.provisioner.map(|provisioner| provisioner.as_str()));
        names.push(profile.pool.as_deref());
    }

    sqlx::query!(
        "INSERT INTO pools (cluster_id, id, provisioner, name)
         SELECT $1::uuid, pool.* FROM unnest($2::uuid[], $3::text[], $4::text[]) AS pool
         ON CONFLICT DO NOTHING",
        cluster.0,
        &ids,
        &provisioners as &[Option<&str>],
        &names as &[Option<&str>],
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Deletes the records that the nodes' objects had, and points each object at its new record.
async fn delete_old_records(conn: &mut PgConnection, nodes: &[DerivedNode]) -> Result<()> {
    let mut object_ids = Vec::new();
    let mut node_ids = Vec::new();
    for node in nodes {
        for object in &node.object_ids {
            object_ids.push(object.0);
            node_ids.push(node.record.id.0);
        }
    }

    stale::mark_churn(conn, &object_ids).await?;

    // A record has the id of one of its objects. Its citations, links and failures go with it.
    sqlx::query!(
        "WITH old_records AS (DELETE FROM nodes WHERE id = ANY($1))
         UPDATE objects SET node_id = place.node
         FROM unnest($1::uuid[], $2::uuid[]) AS place (object, node)
         WHERE id = place.object AND node_id <> place.node",
        &object_ids,
        &node_ids,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Inserts the records, and notes the events that their causes cite, which are then kept.
async fn insert_records(
    conn: &mut PgConnection,
    cluster: ClusterId,
    nodes: &[DerivedNode],
) -> Result<()> {
    let mut rows = Vec::new();
    let mut citing_nodes = Vec::new();
    let mut cited_events = Vec::new();
    for node in nodes {
        rows.push(NodeRow::new(cluster, node));
        for evidence in node.explanation.evidence() {
            if let Some(event) = evidence.event_id {
                citing_nodes.push(node.record.id.0);
                cited_events.push(event.0);
            }
        }
    }

    sqlx::query!(
        "WITH new_records AS (
             INSERT INTO nodes SELECT * FROM jsonb_populate_recordset(NULL::nodes, $1)
         )
         INSERT INTO citations (node_id, event_id)
         SELECT DISTINCT * FROM unnest($2::uuid[], $3::uuid[])",
        Json(&rows) as _,
        &citing_nodes,
        &cited_events,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes the pods that the nodes' start causes cite, which are then kept.
async fn cite_pods(conn: &mut PgConnection, nodes: &[DerivedNode]) -> Result<()> {
    let mut citing_nodes = Vec::new();
    let mut cited_pods = Vec::new();
    for node in nodes {
        for pod in &node.explanation.cited_pods {
            citing_nodes.push(node.record.id.0);
            cited_pods.push(pod.0);
        }
    }
    if cited_pods.is_empty() {
        return Ok(());
    }

    sqlx::query!(
        "INSERT INTO pod_citations (node_id, pod_id) SELECT * FROM unnest($1::uuid[], $2::uuid[])",
        &citing_nodes,
        &cited_pods
    )
    .execute(conn)
    .await?;
    Ok(())
}
