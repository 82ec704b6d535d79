//! Deriving the records of touched objects anew, and storing them with all that follows from them.
//!
//! The rules are in [`crate::domain::state::derive`]. This file reads their inputs and writes their
//! results.

use std::collections::{HashMap, HashSet};

use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{ClusterId, ObjectId};
use crate::domain::records::object::Object;
use crate::domain::state::derive::{BareNode, DerivedNode};
use crate::store::costs::lines;
use crate::store::ingest::tenures::{self, Tenures};
use crate::store::ingest::{evidence, failures, lineage, objects, records, replacements};
use crate::store::postgres::columns::column;

/// Replaces the records, causes and cost lines of the machines that the `touched` objects belong
/// to. `in_memory` holds objects that need not be read again.
///
/// The caller has locked the cluster's lease, and then the capacity labels.
pub async fn records(
    conn: &mut PgConnection,
    cluster: ClusterId,
    touched: Vec<ObjectId>,
    in_memory: HashMap<ObjectId, Object>,
) -> Result<()> {
    let related = with_relatives(conn, cluster, touched).await?;
    let mut objects = load_objects(conn, &related, in_memory).await?;
    objects::revise(conn, cluster, &mut objects).await?;

    let bare_nodes = BareNode::group(&objects);
    let evidence = evidence::load(conn, cluster, &bare_nodes).await?;
    let mut nodes: Vec<_> = bare_nodes
        .into_iter()
        .map(|bare| bare.complete(cluster, &evidence))
        .collect();

    // A record has the id of one of its objects, so these are also the ids of the old records.
    let object_ids = column(&objects, |object| object.id.0);
    defer_to_payers(conn, &object_ids, &mut nodes).await?;
    records::replace(conn, cluster, &nodes).await?;
    lineage::link(conn, cluster, &nodes).await?;
    lines::rewrite(conn, cluster, &object_ids).await?;
    failures::store_of_launches(conn, cluster, &nodes).await?;
    replacements::link(conn, cluster, &nodes).await
}

/// Leaves to other clusters the cost of the machines that they had first.
async fn defer_to_payers(
    conn: &mut PgConnection,
    old_node_ids: &[Uuid],
    nodes: &mut [DerivedNode],
) -> Result<()> {
    let machines: Vec<_> = nodes
        .iter()
        .filter_map(|node| node.record.tenure.as_ref())
        .map(|tenure| tenure.machine.clone())
        .collect();
    tenures::note_changes(conn, &machines, old_node_ids).await?;

    let tenures = Tenures::load(conn, &machines).await?;
    for node in nodes {
        if let Some(tenure) = &node.record.tenure
            && let Some(payer) = tenures.payer(tenure)
        {
            node.record.defer_to(payer);
        }
    }
    Ok(())
}

/// The touched objects, with every object that is, was or could be the same machine as one of them.
async fn with_relatives(
    conn: &mut PgConnection,
    cluster: ClusterId,
    touched: Vec<ObjectId>,
) -> Result<HashSet<ObjectId>> {
    let mut found: HashSet<_> = touched.into_iter().collect();
    let mut unexplored: Vec<_> = found.iter().map(|id| id.0).collect();
    while !unexplored.is_empty() {
        let relatives = sqlx::query_file_scalar!(
            "backend/store/ingest/sql/relatives.sql",
            cluster.0,
            &unexplored
        )
        .fetch_all(&mut *conn)
        .await?;

        unexplored.clear();
        for relative in relatives.into_iter().flatten() {
            let is_new = found.insert(relative);
            if is_new {
                unexplored.push(relative.0);
            }
        }
    }
    Ok(found)
}

async fn load_objects(
    conn: &mut PgConnection,
    ids: &HashSet<ObjectId>,
    mut in_memory: HashMap<ObjectId, Object>,
) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    let mut unread = Vec::new();
    for id in ids {
        match in_memory.remove(id) {
            Some(object) => objects.push(object),
            None => unread.push(id.0),
        }
    }
    objects.extend(objects::by_id(conn, &unread).await?);
    Ok(objects)
}
