//! Reading which clusters have had a machine, and so which of them pays for it.
//!
//! A tenure is the time in which one cluster would pay for a machine, if no other did.

use std::collections::{BTreeMap, HashMap};

use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, NodeId, ObjectId};
use crate::domain::records::tenure::{Payer, Tenure};

/// The stored tenures of some machines, in all clusters.
#[derive(Default)]
pub struct Tenures {
    by_machine: HashMap<String, Vec<Tenure>>,
    /// The payer that each node was last derived with, if it had one.
    stored_payers: HashMap<NodeId, Payer>,
}

impl Tenures {
    pub async fn load(conn: &mut PgConnection, machines: &[String]) -> Result<Self> {
        let rows = sqlx::query_file!("backend/store/ingest/sql/tenures.sql", machines)
            .fetch_all(conn)
            .await?;

        let mut tenures = Self::default();
        for row in rows {
            if let Some(paying_node) = row.paid_by {
                let payer = Payer {
                    node: NodeId(paying_node),
                    until: row.paid_by_until,
                };
                tenures.stored_payers.insert(row.id, payer);
            }
            let of_machine = tenures.by_machine.entry(row.machine.clone()).or_default();
            of_machine.push(Tenure {
                machine: row.machine,
                node: row.id,
                cluster: row.cluster_id,
                from: row.from,
                to: row.to,
            });
        }
        Ok(tenures)
    }

    /// The node of another cluster that pays for a tenure's machine, if there is one.
    pub fn payer(&self, tenure: &Tenure) -> Option<Payer> {
        let of_machine = self.by_machine.get(&tenure.machine)?;
        tenure.payer(of_machine)
    }

    /// For each cluster, the nodes that were derived with another payer than they have now.
    pub fn nodes_with_outdated_payer(&self) -> BTreeMap<ClusterId, Vec<ObjectId>> {
        let mut outdated: BTreeMap<ClusterId, Vec<ObjectId>> = BTreeMap::new();
        for tenure in self.by_machine.values().flatten() {
            let stored_payer = self.stored_payers.get(&tenure.node).copied();
            if self.payer(tenure) != stored_payer {
                // A record has the id of its first object.
                let first_object = ObjectId(tenure.node.0);
                let of_cluster = outdated.entry(tenure.cluster).or_default();
                of_cluster.push(first_object);
            }
        }
        outdated
    }
}

/// Notes as changed the machines that some nodes are about to be, and those that their old records
/// were.
pub async fn note_changes(
    conn: &mut PgConnection,
    new_machines: &[String],
    old_node_ids: &[Uuid],
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO changed_machines (machine)
         SELECT unnest($1::text[])
         UNION
         SELECT machine FROM nodes WHERE id = ANY($2) AND machine IS NOT NULL",
        new_machines,
        old_node_ids,
    )
    .execute(conn)
    .await?;
    Ok(())
}
