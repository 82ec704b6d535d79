//! Deriving the records of touched objects anew, from all that is recorded about them.

use std::collections::{HashMap, HashSet};

use super::{failures, lineage, records, replacements};
use crate::{
    domain::{
        classify::Provisioner,
        history::{self, Case, Context, PoolFacts, Recorded, SCALE_UP_LEAD, SCALE_UP_SKEW},
        ids::{ClusterId, ObjectId, PoolId},
        node::{self, Object, Record},
        price::Size,
        template,
        time::Time,
    },
    store::{Conn, Result, events, ledger},
};

/// `known` holds objects that need not be read again.
pub async fn records(
    conn: &mut Conn,
    cluster: ClusterId,
    touched: Vec<ObjectId>,
    known: HashMap<ObjectId, Object>,
) -> Result<()> {
    let objects = with_relatives(conn, cluster, touched, known).await?;
    let machines = node::group(&objects);
    let records: Vec<_> = machines.iter().filter_map(|machine| Some((Record::of(machine)?, machine))).collect();
    let ids: Vec<_> = objects.iter().map(|object| object.id).collect();
    let mut events: HashMap<ObjectId, Vec<Recorded>> = HashMap::new();
    for (object, event) in events::of_objects(conn, &ids).await? {
        events.entry(object).or_default().push(event);
    }
    let joined: Vec<_> = records
        .iter()
        .filter(|(record, _)| record.claim.is_none())
        .filter_map(|(record, _)| record.registered_at)
        .collect();
    let scale_ups = scale_ups(conn, cluster, &joined).await?;
    let pools = pool_facts(conn, cluster).await?;
    let first_contact = sqlx::query_scalar!("SELECT first_contact_at FROM clusters WHERE id = $1", cluster.0)
        .fetch_one(&mut *conn)
        .await?;

    let revisions = lineage::revisions(conn, cluster).await?;
    let provisioned = provisioned(conn, records.iter().map(|(record, _)| record)).await?;

    let (mut derived, mut links) = (Vec::new(), Vec::new());
    let mut places = Vec::new();
    for (mut record, machine) in records {
        let files = template::lineage::of_files(&mut record, &revisions);
        let mut own: Vec<_> = machine.iter().filter_map(|object| events.get(&object.id)).flatten().collect();
        own.sort_by_key(|recorded| (recorded.event.at, recorded.id));
        let context = Context {
            first_contact,
            scale_ups: &scale_ups,
            pool: record.pool_id(cluster).and_then(|id| pools.get(&id)),
        };
        let explanation = history::explain(&Case { record: &record, events: own, context });
        explanation.complete(&mut record);
        let own = template::lineage::of(&record, &revisions);
        template::lineage::add_disks(&mut record, &own, &revisions);
        links.push([own, files].concat());
        if let Some((billing, size)) =
            record.billing.as_mut().zip(machine.iter().find_map(|object| provisioned.get(&object.id)))
        {
            billing.size.provisioned = Size::parse_provisioned(size);
        }
        places.extend(machine.iter().map(|object| (object.id, record.id)));
        derived.push((record, explanation));
    }

    records::replace(conn, cluster, &places, &derived).await?;
    lineage::link(conn, cluster, &derived, &links).await?;
    ledger::rewrite(conn, &[cluster], &Vec::from_iter(ids.iter().map(|id| id.0))).await?;
    let failed: Vec<_> = derived
        .iter()
        .filter_map(|(record, explanation)| Some((record.id.0, Some(record.id), explanation.failure.clone()?)))
        .collect();
    failures::store(conn, cluster, failed.into_iter()).await?;
    replacements::link(conn, cluster, &derived).await
}

/// The sizes of the Fargate pods on these nodes.
async fn provisioned(conn: &mut Conn, records: impl Iterator<Item = &Record>) -> Result<HashMap<ObjectId, String>> {
    let on_fargate = records.filter(|record| record.class.provisioner == Some(Provisioner::Fargate));
    let ids: Vec<_> = on_fargate.filter_map(|record| Some(record.node.as_ref()?.id.0)).collect();
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let rows = sqlx::query!("SELECT id, provisioned FROM objects WHERE id = ANY($1)", &ids).fetch_all(conn).await?;
    Ok(rows.into_iter().filter_map(|row| Some((row.id, row.provisioned?))).collect())
}

/// The touched objects, with every object that is, was or could be the same machine as one of them.
async fn with_relatives(
    conn: &mut Conn,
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
    let unread: Vec<_> = found.iter().filter(|id| !known.contains_key(id)).map(|id| id.0).collect();
    let mut objects =
        sqlx::query_scalar!("SELECT body FROM objects WHERE id = ANY($1)", &unread).fetch_all(conn).await?;
    objects.extend(found.iter().filter_map(|id| known.remove(id)));
    Ok(objects)
}

/// The scale-ups that could have brought nodes which joined at these times, oldest first.
async fn scale_ups(conn: &mut Conn, cluster: ClusterId, joined: &[Time]) -> Result<Vec<Recorded>> {
    sqlx::query_as!(
        Recorded,
        "SELECT id, body AS event FROM events WHERE id IN (
             SELECT e.id FROM unnest($2::timestamptz[]) joined
             JOIN events e ON e.cluster_id = $1 AND e.scale_up
                 AND e.last_at BETWEEN joined - make_interval(secs => $3) AND joined + interval '1 day'
                 AND e.at <= joined + make_interval(secs => $4)
         ) ORDER BY at, id",
        cluster.0,
        joined,
        SCALE_UP_LEAD.as_seconds_f64(),
        SCALE_UP_SKEW.as_seconds_f64(),
    )
    .fetch_all(conn)
    .await
}

async fn pool_facts(conn: &mut Conn, cluster: ClusterId) -> Result<HashMap<PoolId, PoolFacts>> {
    let rows = sqlx::query!(
        "SELECT id, replicas, shrunk_at, deleted_at FROM pools WHERE cluster_id = $1 AND (replicas IS NOT NULL OR deleted_at <> '{}')",
        cluster.0,
    );
    let rows = rows.fetch_all(conn).await?.into_iter();
    Ok(rows
        .map(|row| (row.id, PoolFacts { replicas: row.replicas, shrunk_at: row.shrunk_at, deleted_at: row.deleted_at }))
        .collect())
}
