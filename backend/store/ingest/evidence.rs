//! Reading what was recorded around some nodes, from which their causes are derived.

use std::collections::HashMap;

use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, EventId, NodeId, ObjectId, PoolId};
use crate::domain::base::time::Time;
use crate::domain::history::cause::EndKind;
use crate::domain::history::event::{Event, Recorded};
use crate::domain::history::node_evidence::{
    Context, Earlier, NodeEvidence, Nomination, PodFacts, PoolFacts, SCALE_UP_LEAD, SCALE_UP_SKEW,
    WaitedPod,
};
use crate::domain::history::waiting::{self, RETRY_REACH, SAME_BATCH};
use crate::domain::records::object::Object;
use crate::domain::records::record::NodeRecord;
use crate::store::history::events;

pub struct Surroundings {
    cluster: ClusterId,
    first_contact: Option<Time>,
    events: HashMap<ObjectId, Vec<Recorded>>,
    scale_ups: Vec<Recorded>,
    nominations: Vec<Nomination>,
    pools: HashMap<PoolId, PoolFacts>,
    pods: HashMap<ObjectId, PodFacts>,
    earlier: HashMap<NodeId, Earlier>,
}

impl Surroundings {
    pub async fn load(
        conn: &mut PgConnection,
        cluster: ClusterId,
        objects: &[ObjectId],
        records: &[&NodeRecord],
    ) -> Result<Self> {
        let mut events: HashMap<ObjectId, Vec<Recorded>> = HashMap::new();
        for (object, event) in events::of_objects(conn, objects).await? {
            events.entry(object).or_default().push(event);
        }
        let first_contact = sqlx::query_scalar!(
            "SELECT first_contact_at FROM clusters WHERE id = $1",
            cluster.0
        )
        .fetch_one(&mut *conn)
        .await?;
        Ok(Self {
            cluster,
            first_contact,
            events,
            scale_ups: scale_ups(conn, cluster, records).await?,
            nominations: nominations(conn, cluster, records).await?,
            pools: pool_facts(conn, cluster).await?,
            pods: pod_facts(conn, records).await?,
            earlier: earlier(conn, records).await?,
        })
    }

    /// `machine` holds the objects that the record was made from.
    pub fn case<'a>(&'a self, record: &'a NodeRecord, machine: &[&Object]) -> NodeEvidence<'a> {
        let mut events: Vec<_> = machine
            .iter()
            .filter_map(|object| self.events.get(&object.id))
            .flatten()
            .collect();
        events.sort_by_key(|recorded| (recorded.event.at, recorded.id));
        let context = Context {
            first_contact: self.first_contact,
            scale_ups: &self.scale_ups,
            nominations: &self.nominations,
            pool: record
                .pool_id(self.cluster)
                .and_then(|id| self.pools.get(&id)),
            pods: record
                .node
                .as_ref()
                .and_then(|node| self.pods.get(&node.id)),
            earlier: self.earlier.get(&record.id),
        };
        NodeEvidence {
            record,
            events,
            context,
        }
    }
}

/// The launches without a cause that the nominations of these objects may explain.
pub async fn followers(
    conn: &mut PgConnection,
    cluster: ClusterId,
    objects: &[ObjectId],
) -> Result<Vec<ObjectId>> {
    let ids: Vec<_> = objects.iter().map(|id| id.0).collect();
    sqlx::query_file_scalar!(
        "backend/store/ingest/sql/followers.sql",
        cluster.0,
        &ids,
        SAME_BATCH.as_seconds_f64(),
        RETRY_REACH.as_seconds_f64(),
    )
    .fetch_all(conn)
    .await
}

/// The scale-ups that could have brought the nodes which have no claim, oldest first.
async fn scale_ups(
    conn: &mut PgConnection,
    cluster: ClusterId,
    records: &[&NodeRecord],
) -> Result<Vec<Recorded>> {
    let unclaimed = records.iter().filter(|record| record.claim.is_none());
    let joined: Vec<_> = unclaimed
        .filter_map(|record| record.registered_at)
        .collect();
    sqlx::query_as!(
        Recorded,
        "SELECT id, body AS event FROM events WHERE id IN (
             SELECT e.id FROM unnest($2::timestamptz[]) joined
             JOIN events e ON e.cluster_id = $1 AND e.scale_up
                 AND e.last_at BETWEEN joined - make_interval(secs => $3) AND joined + interval '1 day'
                 AND e.at <= joined + make_interval(secs => $4)
         ) ORDER BY at, id",
        cluster.0,
        &joined,
        SCALE_UP_LEAD.as_seconds_f64(),
        SCALE_UP_SKEW.as_seconds_f64(),
    )
    .fetch_all(conn)
    .await
}

async fn nominations(
    conn: &mut PgConnection,
    cluster: ClusterId,
    records: &[&NodeRecord],
) -> Result<Vec<Nomination>> {
    let created: Vec<_> = records
        .iter()
        .filter_map(|record| Some(record.claim.as_ref()?.latest.created_at))
        .collect();
    if created.is_empty() {
        return Ok(Vec::new());
    }
    let rows = sqlx::query_file!(
        "backend/store/ingest/sql/nominations.sql",
        cluster.0,
        &created,
        RETRY_REACH.as_seconds_f64(),
        SAME_BATCH.as_seconds_f64(),
    );
    let nominations = rows
        .fetch_all(conn)
        .await?
        .into_iter()
        .map(|row| Nomination {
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

async fn pool_facts(
    conn: &mut PgConnection,
    cluster: ClusterId,
) -> Result<HashMap<PoolId, PoolFacts>> {
    let rows = sqlx::query!(
        "SELECT id, replicas, shrunk_at, deleted_at FROM pools
         WHERE cluster_id = $1 AND (replicas IS NOT NULL OR deleted_at <> '{}')",
        cluster.0,
    );
    let mut pools = HashMap::new();
    for row in rows.fetch_all(conn).await? {
        pools.insert(
            row.id,
            PoolFacts {
                replicas: row.replicas,
                shrunk_at: row.shrunk_at,
                deleted_at: row.deleted_at,
            },
        );
    }
    Ok(pools)
}

/// By the id of the Node.
async fn pod_facts(
    conn: &mut PgConnection,
    records: &[&NodeRecord],
) -> Result<HashMap<ObjectId, PodFacts>> {
    let mut launched = Vec::new();
    let mut asked_at = Vec::new();
    let mut draining = Vec::new();
    for record in records {
        let Some(node) = &record.node else { continue };
        if let Some(at) = waiting::asked_at(record) {
            launched.push(node.id.0);
            asked_at.push(at);
        }
        if record.is_being_deleted() && node.gone.is_none() {
            draining.push(node.id.0);
        }
    }
    let mut facts = HashMap::new();
    if !launched.is_empty() {
        add_first_pods(conn, &mut facts, &launched, &asked_at).await?;
    }
    if !draining.is_empty() {
        add_last_pods(conn, &mut facts, &draining).await?;
    }
    Ok(facts)
}

/// `asked_at` has a time for each of the Nodes.
async fn add_first_pods(
    conn: &mut PgConnection,
    facts: &mut HashMap<ObjectId, PodFacts>,
    nodes: &[Uuid],
    asked_at: &[Time],
) -> Result<()> {
    let waited = sqlx::query!(
        r#"SELECT node AS "node!: ObjectId", id AS "id!: ObjectId", namespace || '/' || name AS "path!",
                  created_at AS "created_at!", scheduled_at AS "scheduled_at!"
           FROM unnest($1::uuid[], $2::timestamptz[]) launch (node, asked_at), LATERAL (
               SELECT id, namespace, name, created_at, scheduled_at FROM pods
               WHERE object_id = node AND is_workload
                 AND created_at <= asked_at AND scheduled_at >= asked_at AND scheduled_at > created_at
               OFFSET 0
           ) pod
           ORDER BY created_at, id"#,
        nodes,
        asked_at,
    );
    for row in waited.fetch_all(&mut *conn).await? {
        let pod = WaitedPod {
            id: row.id,
            path: row.path,
            created_at: row.created_at,
            scheduled_at: row.scheduled_at,
        };
        facts.entry(row.node).or_default().waited.push(pod);
    }
    let marks = sqlx::query!("SELECT id, daemons FROM objects WHERE id = ANY($1)", nodes);
    for row in marks.fetch_all(conn).await? {
        facts.entry(row.id).or_default().daemons = row.daemons.map(|daemons| daemons.len());
    }
    Ok(())
}

async fn add_last_pods(
    conn: &mut PgConnection,
    facts: &mut HashMap<ObjectId, PodFacts>,
    nodes: &[Uuid],
) -> Result<()> {
    let pods = sqlx::query!(
        r#"SELECT object_id AS "node!: ObjectId", namespace || '/' || name AS "path!" FROM pods
           WHERE object_id = ANY($1) AND is_workload AND coalesce(ended_at, 'infinity') = 'infinity'
           ORDER BY namespace, name"#,
        nodes,
    );
    for pod in pods.fetch_all(conn).await? {
        facts
            .entry(pod.node)
            .or_default()
            .not_evicted
            .push(pod.path);
    }
    Ok(())
}

async fn earlier(
    conn: &mut PgConnection,
    records: &[&NodeRecord],
) -> Result<HashMap<NodeId, Earlier>> {
    let ids: Vec<_> = records.iter().map(|record| record.id.0).collect();
    let rows = sqlx::query!(
        r#"SELECT id, start_cause, end_cause, launched_for AS "launched_for: EndKind",
                  ARRAY(
                      SELECT event_id FROM citations
                      WHERE node_id = nodes.id AND NOT EXISTS (SELECT FROM events WHERE id = event_id OFFSET 0)
                  ) AS "lost_events!"
           FROM nodes WHERE id = ANY($1)"#,
        &ids,
    );
    let mut earlier = HashMap::new();
    for row in rows.fetch_all(conn).await? {
        let lost_events = row.lost_events.into_iter().map(EventId).collect();
        let launched_for = row.launched_for;
        earlier.insert(
            row.id,
            Earlier {
                start: row.start_cause,
                end: row.end_cause,
                launched_for,
                lost_events,
            },
        );
    }
    Ok(earlier)
}
