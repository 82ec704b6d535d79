//! Storing derived records.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, NodeId, ObjectId};
use crate::domain::history::explain::Explanation;
use crate::domain::records::record::NodeRecord;

/// Replaces the records of these objects. `places` says which record each object now belongs to.
pub async fn replace(
    conn: &mut PgConnection,
    cluster: ClusterId,
    places: &[(ObjectId, NodeId)],
    derived: &[(NodeRecord, Explanation)],
) -> Result<()> {
    store_pools(conn, cluster, derived).await?;
    let (objects, nodes): (Vec<_>, Vec<_>) = places
        .iter()
        .map(|(object, node)| (object.0, node.0))
        .unzip();
    // A record has the id of one of its objects. All else that is derived from it goes with it.
    sqlx::query!(
        "WITH dropped AS (DELETE FROM nodes WHERE id = ANY($1))
         UPDATE objects SET node_id = place.node FROM unnest($1::uuid[], $2::uuid[]) place (object, node)
         WHERE id = place.object AND node_id <> place.node",
        &objects,
        &nodes,
    )
    .execute(&mut *conn)
    .await?;
    let citations = derived.iter().flat_map(|(record, explanation)| {
        explanation
            .evidence()
            .filter_map(|evidence| Some((record.id.0, evidence.event_id?.0)))
    });
    let (citing, cited): (Vec<_>, Vec<_>) = citations.unzip();
    sqlx::query!(
        "WITH stored AS (INSERT INTO nodes SELECT * FROM jsonb_populate_recordset(NULL::nodes, $1))
         INSERT INTO citations SELECT DISTINCT * FROM unnest($2::uuid[], $3::uuid[])",
        Value::from_iter(derived.iter().map(|(record, explanation)| row(
            cluster,
            record,
            explanation
        ))),
        &citing,
        &cited,
    )
    .execute(&mut *conn)
    .await?;
    cite_pods(conn, derived).await
}

async fn cite_pods(conn: &mut PgConnection, derived: &[(NodeRecord, Explanation)]) -> Result<()> {
    let mut nodes = Vec::new();
    let mut pods = Vec::new();
    for (record, explanation) in derived {
        for pod in &explanation.cited_pods {
            nodes.push(record.id.0);
            pods.push(pod.0);
        }
    }
    if pods.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO pod_citations SELECT * FROM unnest($1::uuid[], $2::uuid[])",
        &nodes,
        &pods
    )
    .execute(conn)
    .await
    .map(drop)
}

async fn store_pools(
    conn: &mut PgConnection,
    cluster: ClusterId,
    derived: &[(NodeRecord, Explanation)],
) -> Result<()> {
    let pools = derived.iter().filter_map(|(record, _)| {
        Some((
            record.pool_id(cluster)?,
            record.class.provisioner,
            &record.class.pool,
        ))
    });
    let rows = BTreeSet::from_iter(pools)
        .into_iter()
        .map(|(id, provisioner, name)| json!({"id": id, "provisioner": provisioner, "name": name}));
    sqlx::query!(
        "INSERT INTO pools (id, cluster_id, provisioner, name)
         SELECT id, $1, provisioner, name FROM jsonb_populate_recordset(NULL::pools, $2) ON CONFLICT DO NOTHING",
        cluster.0,
        Value::from_iter(rows),
    )
    .execute(conn)
    .await
    .map(drop)
}

fn row(cluster: ClusterId, record: &NodeRecord, explanation: &Explanation) -> Value {
    let (class, capacity) = (&record.class, record.snapshot.capacity.unwrap_or_default());
    let claim_name = record
        .claim
        .as_ref()
        .map(|claim| claim.latest.name.as_str());
    let words = [
        Some(record.name()),
        claim_name,
        class.instance_id.as_deref(),
        class.instance_type.as_deref(),
    ];
    let (trouble, trouble_at) = record.trouble().unzip();
    // Filters and figures go by this column, and count a removal only once it is complete.
    let end_kind = record
        .ended_at
        .and(explanation.end.as_ref())
        .map(|end| end.kind);
    let columns = [
        ("derived_version", json!(NodeRecord::VERSION)),
        ("id", json!(record.id)),
        ("cluster_id", json!(cluster)),
        ("pool_id", json!(record.pool_id(cluster))),
        ("name", json!(record.name())),
        ("claim_name", json!(claim_name)),
        ("provisioner", json!(class.provisioner)),
        ("role", json!(class.role)),
        ("from_template", json!(record.from_template)),
        ("cloud", json!(class.cloud)),
        ("region", json!(class.region)),
        ("zone", json!(class.zone)),
        ("instance_type", json!(class.instance_type)),
        ("instance_id", json!(class.instance_id)),
        ("capacity_type", json!(class.capacity_type)),
        ("os", json!(class.os)),
        ("arch", json!(class.arch)),
        ("gpus", json!(class.gpus)),
        ("cpu_millis", json!(capacity.cpu_millis)),
        ("memory_bytes", json!(capacity.memory_bytes)),
        ("gpu_slots", json!(capacity.gpus)),
        ("gpu_slices", json!(capacity.gpu_slices)),
        ("allocatable", json!(record.snapshot.allocatable)),
        (
            "kubelet_version",
            json!(record.snapshot.system.kubelet_version),
        ),
        ("image", json!(record.image())),
        ("ready", json!(record.is_ready())),
        ("started_at", json!(record.started_at)),
        ("requested_at", json!(record.requested_at)),
        ("launched_at", json!(record.launched_at)),
        ("registered_at", json!(record.registered_at)),
        ("ready_at", json!(record.ready_at)),
        ("draining_at", json!(record.draining_at)),
        ("ended_at", json!(record.ended_at)),
        ("ended_after", json!(record.ended_after)),
        (
            "changed_at",
            json!(record.ended_at.unwrap_or(record.started_at)),
        ),
        ("seconds_to_ready", json!(record.seconds_to_ready())),
        ("start_kind", json!(explanation.start.kind)),
        ("start_cause", json!(explanation.start)),
        ("end_kind", json!(end_kind)),
        ("end_cause", json!(explanation.end)),
        ("launched_for", json!(explanation.launched_for)),
        ("removed_for", json!(explanation.removed_for)),
        ("disrupted_at", json!(record.disrupted_at())),
        ("removed_at", json!(record.removed_at())),
        ("trouble", json!(trouble)),
        ("trouble_at", json!(trouble_at)),
        ("stops", json!(record.stops)),
        ("corrected_times", json!(record.corrections)),
        (
            "machine",
            json!(record.tenure.as_ref().map(|tenure| &tenure.machine)),
        ),
        (
            "tenure_from",
            json!(record.tenure.as_ref().map(|tenure| tenure.from)),
        ),
        (
            "tenure_to",
            json!(record.tenure.as_ref().and_then(|tenure| tenure.to)),
        ),
        ("paid_by", json!(record.payer.map(|payer| payer.node))),
        (
            "paid_by_until",
            json!(record.payer.and_then(|payer| payer.until)),
        ),
        ("billing", json!(record.billing)),
        (
            "search",
            json!(
                words
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join(" ")
                    .to_lowercase()
            ),
        ),
    ];
    Value::from_iter(columns)
}
