//! Deriving the records of touched objects anew, from all that is recorded about them.

use std::collections::{HashMap, HashSet};

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, NodeId, ObjectId};
use crate::domain::base::provisioner::Provisioner;
use crate::domain::history::explain::{self, Explanation};
use crate::domain::prices::shape::Size;
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;
use crate::domain::records::tenure::Tenure;
use crate::domain::records::{self, disks, gpus, group};
use crate::domain::templates;
use crate::domain::templates::lineage::Link;
use crate::store::costs::lines;
use crate::store::ingest::evidence::Surroundings;
use crate::store::ingest::sharing::{self, Tenures};
use crate::store::ingest::{self, failures, lineage, objects, replacements};
use crate::store::nodes::capacity_labels;
use crate::store::prices::instance_types;

/// `known` holds objects that need not be read again.
pub async fn records(
    conn: &mut PgConnection,
    cluster: ClusterId,
    touched: Vec<ObjectId>,
    known: HashMap<ObjectId, Object>,
) -> Result<()> {
    let mut objects = with_relatives(conn, cluster, touched, known).await?;
    objects::revise(conn, cluster, &mut objects).await?;
    let machines = group::group(&objects);
    let records: Vec<_> = machines
        .iter()
        .filter_map(|machine| Some((NodeRecord::of(machine)?, machine)))
        .collect();
    let ids: Vec<_> = objects.iter().map(|object| object.id).collect();
    let bare: Vec<_> = records.iter().map(|(record, _)| record).collect();
    let surroundings = Surroundings::load(conn, cluster, &ids, &bare).await?;
    let revisions = lineage::revisions(conn, cluster).await?;
    let capacity_labels = capacity_labels::list(conn).await?;
    let provisioned = provisioned(conn, &bare).await?;
    let cards_of_types = cards_of_types(conn, &bare).await?;

    let mut derived = Vec::new();
    let mut links = Vec::new();
    let mut places = Vec::new();
    for (mut record, machine) in records {
        records::capacity_labels::supply(&capacity_labels, &mut record);
        let cards_of_type = cards_of_types.get(&record.id).copied();
        gpus::supply(&mut record, machine, cards_of_type);
        let mut files = templates::lineage::of_files(&mut record, &revisions);
        files.retain(|file| could_have_shaped(file, &record));
        let explanation = explain::explain(&surroundings.case(&record, machine));
        explanation.complete(&mut record);
        let own = templates::lineage::of(&record, &revisions);
        templates::lineage::add_disks(&mut record, &own, &revisions);
        disks::supply(&mut record, machine);
        links.push([own, files].concat());
        if let Some((billing, size)) = record.billing.as_mut().zip(
            machine
                .iter()
                .find_map(|object| provisioned.get(&object.id)),
        ) {
            billing.size.provisioned = Size::parse_provisioned(size);
        }
        places.extend(machine.iter().map(|object| (object.id, record.id)));
        derived.push((record, explanation));
    }

    share(conn, cluster, &ids, &mut derived).await?;
    ingest::records::replace(conn, cluster, &places, &derived).await?;
    lineage::link(conn, cluster, &derived, &links).await?;
    lines::rewrite(conn, cluster, &Vec::from_iter(ids.iter().map(|id| id.0))).await?;
    let failed: Vec<_> = derived
        .iter()
        .filter_map(|(record, explanation)| {
            Some((record.id.0, Some(record.id), explanation.failure.clone()?))
        })
        .collect();
    failures::store(conn, cluster, failed.into_iter()).await?;
    replacements::link(conn, cluster, &derived).await
}

/// Leaves to other clusters the cost of the machines that they had first. `ids` are those of the records' objects.
async fn share(
    conn: &mut PgConnection,
    cluster: ClusterId,
    ids: &[ObjectId],
    derived: &mut [(NodeRecord, Explanation)],
) -> Result<()> {
    let mut machines = Vec::new();
    for (record, _) in derived.iter_mut() {
        record.tenure = Tenure::of(record, cluster);
        machines.extend(record.tenure.as_ref().map(|tenure| tenure.machine.clone()));
    }
    sharing::note_changes(conn, &machines, ids).await?;
    let tenures = Tenures::load(conn, &machines).await?;
    for (record, _) in derived {
        if let Some(payer) = record
            .tenure
            .as_ref()
            .and_then(|tenure| tenures.payer(tenure))
        {
            record.defer_to(payer);
        }
    }
    Ok(())
}

/// Only Typhoon's files say anything about a node that had ended before they took effect.
fn could_have_shaped((_, revision): &Link, record: &NodeRecord) -> bool {
    let came_later = revision
        .zip(record.ended_at)
        .is_some_and(|(revision, ended_at)| revision.live_at > ended_at);
    !came_later || record.class.provisioner == Some(Provisioner::Typhoon)
}

/// How many GPUs their instance types have, for the nodes that offer some.
async fn cards_of_types(
    conn: &mut PgConnection,
    records: &[&NodeRecord],
) -> Result<HashMap<NodeId, i32>> {
    let mut cards = HashMap::new();
    let mut of_types = HashMap::new();
    for record in records.iter().filter(|record| gpus::offers_gpus(record)) {
        let (Some(cloud), Some(name)) = (record.class.cloud, &record.class.instance_type) else {
            continue;
        };
        if !of_types.contains_key(name) {
            of_types.insert(name, instance_types::gpus(conn, cloud, name).await?);
        }
        cards.extend(of_types[name].map(|count| (record.id, count)));
    }
    Ok(cards)
}

/// The sizes of the Fargate pods on these nodes.
async fn provisioned(
    conn: &mut PgConnection,
    records: &[&NodeRecord],
) -> Result<HashMap<ObjectId, String>> {
    let on_fargate = records
        .iter()
        .filter(|record| record.class.provisioner == Some(Provisioner::Fargate));
    let ids: Vec<_> = on_fargate
        .filter_map(|record| Some(record.node.as_ref()?.id.0))
        .collect();
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let rows = sqlx::query!(
        "SELECT id, provisioned FROM objects WHERE id = ANY($1)",
        &ids
    )
    .fetch_all(conn)
    .await?;
    Ok(rows
        .into_iter()
        .filter_map(|row| Some((row.id, row.provisioned?)))
        .collect())
}

/// The touched objects, with every object that is, was or could be the same machine as one of them.
async fn with_relatives(
    conn: &mut PgConnection,
    cluster: ClusterId,
    touched: Vec<ObjectId>,
    mut known: HashMap<ObjectId, Object>,
) -> Result<Vec<Object>> {
    let mut found: HashSet<_> = touched.into_iter().collect();
    let mut newest: Vec<_> = found.iter().map(|id| id.0).collect();
    while !newest.is_empty() {
        let relatives = sqlx::query_scalar!(
            r#"WITH seed AS (SELECT id, node_id, provider_id, claim_id FROM objects WHERE id = ANY($2))
               SELECT o.id AS "id: ObjectId" FROM seed JOIN objects o USING (node_id)
               UNION SELECT o.id FROM seed JOIN objects o ON o.cluster_id = $1 AND o.provider_id = seed.provider_id
               UNION SELECT o.id FROM seed JOIN objects o ON o.claim_id = seed.id
               UNION SELECT claim_id FROM seed"#,
            cluster.0,
            &newest,
        );
        newest = relatives
            .fetch_all(&mut *conn)
            .await?
            .into_iter()
            .flatten()
            .filter(|id| found.insert(*id))
            .map(|id| id.0)
            .collect();
    }
    let unread: Vec<_> = found
        .iter()
        .filter(|id| !known.contains_key(id))
        .map(|id| id.0)
        .collect();
    let mut objects = sqlx::query_scalar!("SELECT body FROM objects WHERE id = ANY($1)", &unread)
        .fetch_all(conn)
        .await?;
    objects.extend(found.iter().filter_map(|id| known.remove(id)));
    Ok(objects)
}
