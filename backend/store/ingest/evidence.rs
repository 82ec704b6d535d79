//! Reading the evidence that the records of some nodes are completed with.

use std::collections::{BTreeSet, HashMap};

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::records::gpus;
use crate::domain::state::derive::BareNode;
use crate::domain::state::evidence::ClusterEvidence;
use crate::store::ingest::{lineage, surroundings};
use crate::store::nodes::capacity_labels;
use crate::store::prices::instance_types;

/// Reads all that is stored about these nodes of a cluster, apart from their objects.
pub async fn load(
    conn: &mut PgConnection,
    cluster: ClusterId,
    nodes: &[BareNode<'_>],
) -> Result<ClusterEvidence> {
    Ok(ClusterEvidence {
        surroundings: surroundings::load(conn, cluster, nodes).await?,
        revisions: lineage::revisions(conn, cluster).await?,
        capacity_labels: capacity_labels::list(conn).await?,
        gpu_types: gpu_types(conn, nodes).await?,
        fargate_sizes: fargate_sizes(conn, nodes).await?,
    })
}

/// The instance types of the nodes that offer GPUs, each with only its number of cards.
async fn gpu_types(conn: &mut PgConnection, nodes: &[BareNode<'_>]) -> Result<Vec<InstanceType>> {
    let mut wanted = BTreeSet::new();
    for BareNode { record, .. } in nodes {
        if gpus::offers_gpus(record)
            && let Some(cloud) = record.class.cloud
            && let Some(name) = &record.class.instance_type
        {
            wanted.insert((cloud, name));
        }
    }

    let mut types = Vec::new();
    for (cloud, name) in wanted {
        if let Some(cards) = instance_types::gpus(conn, cloud, name).await? {
            types.push(InstanceType {
                gpus: Some(cards),
                ..InstanceType::named(cloud, name)
            });
        }
    }
    Ok(types)
}

/// The sizes of the pods on the Fargate nodes, by the ids of their Nodes.
async fn fargate_sizes(
    conn: &mut PgConnection,
    nodes: &[BareNode<'_>],
) -> Result<HashMap<ObjectId, String>> {
    let mut node_ids = Vec::new();
    for BareNode { record, .. } in nodes {
        if record.class.provisioner == Some(Provisioner::Fargate)
            && let Some(node) = &record.node
        {
            node_ids.push(node.id.0);
        }
    }
    if node_ids.is_empty() {
        return Ok(HashMap::new());
    }

    let rows = sqlx::query!(
        r#"SELECT id, provisioned AS "size!" FROM objects
           WHERE id = ANY($1) AND provisioned IS NOT NULL"#,
        &node_ids
    )
    .fetch_all(conn)
    .await?;
    Ok(rows.into_iter().map(|row| (row.id, row.size)).collect())
}
