//! Writing what a cloud account has of one cluster.

use std::collections::HashMap;

use super::Batch;
use crate::{
    domain::{
        ids::ClusterId,
        inventory::{CloudAccount, Holding},
        observation::{Content, Observation, Sighting},
        time::Time,
    },
    store::{Conn, Db, Result, accounts, leases},
};

/// One complete list of an account's region.
pub struct Listing<'a> {
    pub account: &'a CloudAccount,
    pub region: &'a str,
    pub holding: &'a Holding,
    /// When it was last listed.
    pub before: Option<Time>,
    pub at: Time,
    /// False if the region is merely no longer read, so that what it lacks has not stopped.
    pub is_real: bool,
}

/// Any process may, in between the batches of the cluster's collector.
pub async fn write(db: &Db, cluster: ClusterId, listing: &Listing<'_>) -> Result<()> {
    let mut tx = db.begin().await?;
    leases::lock(&mut tx, cluster).await?;
    let sightings = &with_restarts(&mut tx, cluster, &listing.holding.sightings).await?;
    let observations: Vec<_> =
        sightings.iter().map(|sighting| Observation::Object(Box::new(sighting.clone()))).collect();
    accounts::note_holding(&mut tx, listing.account.id, listing.region, cluster, listing.holding, listing.at).await?;
    let mut batch = Batch::load(&mut tx, cluster, &observations).await?;
    for sighting in sightings {
        batch.add(&mut tx, sighting).await?;
    }
    batch.objects.end_unlisted(&mut tx, listing, sightings).await?;
    batch.store(&mut tx).await?;
    tx.commit().await
}

/// An instance that is stopped and started keeps its id. Each start is an object of its own, so that the earlier ones stay.
async fn with_restarts(conn: &mut Conn, cluster: ClusterId, sightings: &[Sighting]) -> Result<Vec<Sighting>> {
    let ids: Vec<_> = sightings.iter().map(|sighting| cluster.object(&sighting.uid).0).collect();
    let known = sqlx::query!("SELECT id, created_at FROM objects WHERE id = ANY($1)", &ids).fetch_all(conn).await?;
    let first_starts: HashMap<_, _> = known.into_iter().map(|row| (row.id, row.created_at)).collect();
    let named = |sighting: &Sighting| match (&sighting.content, first_starts.get(&cluster.object(&sighting.uid))) {
        (Content::Node(instance), Some(first)) if instance.created_at > *first => {
            Sighting { uid: format!("{}/{}", sighting.uid, instance.created_at.timestamp()), ..sighting.clone() }
        }
        _ => sighting.clone(),
    };
    Ok(sightings.iter().map(named).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        domain::{
            classify::Cloud,
            cluster::Resource,
            inventory::NewCloudAccount,
            node::{Machine, Snapshot},
            time::at,
        },
        store::example::Ledger,
    };

    /// Lists an instance that was last started at `start`, and runs without a Node.
    async fn list(ledger: &Ledger, start: &str, clock: &str) {
        let conn = &mut ledger.db.acquire().await.unwrap();
        if accounts::list(conn).await.unwrap().is_empty() {
            let new: NewCloudAccount =
                serde_json::from_value(serde_json::json!({"name": "a", "cloud": Cloud::Aws})).unwrap();
            accounts::insert(conn, &new, None).await.unwrap();
        }
        let account = &accounts::list(conn).await.unwrap()[0];
        let machine = Machine { scope: account.scope_of(""), ran_alone_at: Some(at(clock)), ..Machine::default() };
        let snapshot = Snapshot { machine: Some(machine), ..Snapshot::machine("a", "i-1").created(start) };
        let sightings = vec![Sighting::example(Resource::Instances, "i-1", clock, Content::Node(Box::new(snapshot)))];
        let holding = &Holding { sightings, ..Holding::default() };
        let listing = Listing { account, region: "", holding, before: None, at: at(clock), is_real: true };
        write(&ledger.db, ledger.lease.cluster, &listing).await.unwrap();
    }

    async fn costs(ledger: &Ledger, clock: &str) -> Vec<String> {
        ledger.write(&[Observation::Alive { at: at(clock) }]).await;
        ledger.nodes().await.iter().map(|node| node.cost.unwrap().to_string()).collect()
    }

    #[tokio::test]
    async fn an_instance_is_billed_only_while_it_is_listed_and_keeps_its_cost_through_a_restart() {
        let ledger = Ledger::new().await;
        list(&ledger, "10:00", "12:00").await;
        assert_eq!(costs(&ledger, "13:00").await, ["0.208"]);
        list(&ledger, "14:00", "15:00").await;
        assert_eq!(costs(&ledger, "15:00").await, ["0.192", "0.096"]);
    }

    #[tokio::test]
    async fn a_node_that_joins_late_keeps_its_cost_and_pays_nothing_while_stopped() {
        let ledger = Ledger::new().await;
        list(&ledger, "10:00", "12:00").await;
        ledger.see([Snapshot::machine("a", "i-1").created("12:30").seen("12:30")]).await;
        list(&ledger, "10:00", "13:00").await;
        assert_eq!(costs(&ledger, "13:00").await, ["0.288"]);
        list(&ledger, "16:00", "17:00").await;
        assert_eq!(costs(&ledger, "17:00").await, ["0.384"]);
    }
}
