//! Keeping each machine's cost in one cluster.
//!
//! A node is derived with what other clusters have stored of its machine. Two collectors that write at once cannot
//! see each other's nodes, so each also notes the machine as changed, and [`settle_some`] looks again after both.

use std::collections::{BTreeMap, HashMap};

use sqlx::{PgConnection, PgPool as Db, Result};

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::records::tenure::{Payer, Tenure};
use crate::store::ingest::derive;
use crate::store::nodes::capacity_labels;
use crate::store::runtime::leases;

/// A cluster's collector waits while these are derived.
const BATCH: i64 = 200;

/// The stored nodes of some machines.
#[derive(Default)]
pub(super) struct Tenures {
    by_machine: HashMap<String, Vec<Tenure>>,
    /// What each node was last derived with.
    payers: HashMap<ObjectId, Payer>,
}

impl Tenures {
    pub async fn load(conn: &mut PgConnection, machines: &[String]) -> Result<Self> {
        let rows = sqlx::query_file!("backend/store/ingest/sql/tenures.sql", machines);
        let mut tenures = Self::default();
        for row in rows.fetch_all(conn).await? {
            if let Some(node) = row.paid_by {
                tenures.payers.insert(
                    ObjectId(row.id.0),
                    Payer {
                        node: node.into(),
                        until: row.paid_by_until,
                    },
                );
            }
            let tenure = Tenure {
                machine: row.machine,
                node: row.id,
                cluster: row.cluster_id,
                from: row.from,
                to: row.to,
            };
            tenures
                .by_machine
                .entry(tenure.machine.clone())
                .or_default()
                .push(tenure);
        }
        Ok(tenures)
    }

    pub fn payer(&self, tenure: &Tenure) -> Option<Payer> {
        tenure.payer(self.by_machine.get(&tenure.machine)?)
    }

    /// The nodes that were derived with another payer than they have now.
    fn outdated(&self) -> BTreeMap<ClusterId, Vec<ObjectId>> {
        let mut outdated: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for tenure in self.by_machine.values().flatten() {
            let id = ObjectId(tenure.node.0);
            if self.payer(tenure) != self.payers.get(&id).copied() {
                outdated.entry(tenure.cluster).or_default().push(id);
            }
        }
        outdated
    }
}

/// Notes the machines that these nodes are about to be, and those that they were.
pub(super) async fn note_changes(
    conn: &mut PgConnection,
    machines: &[String],
    nodes: &[ObjectId],
) -> Result<()> {
    let nodes: Vec<_> = nodes.iter().map(|id| id.0).collect();
    sqlx::query!(
        "INSERT INTO changed_machines (machine)
         SELECT unnest($1::text[]) UNION SELECT machine FROM nodes WHERE id = ANY($2) AND machine IS NOT NULL",
        machines,
        &nodes,
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Moves the cost of some changed machines to the clusters that now pay for them. False if none was waiting.
pub async fn settle_some(db: &Db) -> Result<bool> {
    let changes = sqlx::query!(
        "SELECT id, machine FROM changed_machines ORDER BY id LIMIT $1",
        BATCH
    );
    let (ids, machines): (Vec<_>, Vec<_>) = changes
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|change| (change.id, change.machine))
        .unzip();
    if ids.is_empty() {
        return Ok(false);
    }
    let tenures = Tenures::load(&mut *db.acquire().await?, &machines).await?;
    for (cluster, nodes) in tenures.outdated() {
        let mut tx = db.begin().await?;
        leases::lock(&mut tx, cluster).await?;
        capacity_labels::hold_still(&mut tx).await?;
        derive::records(&mut tx, cluster, nodes, HashMap::new()).await?;
        tx.commit().await?;
    }
    sqlx::query!("DELETE FROM changed_machines WHERE id = ANY($1)", &ids)
        .execute(db)
        .await?;
    Ok(true)
}
