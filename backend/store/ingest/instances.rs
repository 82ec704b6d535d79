//! Writing the instances that a cloud account lists for one cluster.
//!
//! Each start of an instance is an object of its own, beside the machine's Node and claim.

use std::collections::HashMap;

use sqlx::{PgConnection, Result};

use crate::domain::accounts::account::CloudAccount;
use crate::domain::accounts::assign::ClusterInventory;
use crate::domain::accounts::runs::Look;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::observations::observation::{Observation, Sighting};
use crate::store::accounts::inventories;
use crate::store::ingest::batch::Batch;
use crate::store::ingest::objects::InstanceList;
use crate::store::postgres::columns::column;
use crate::store::postgres::pool::Db;
use crate::store::runtime::leases;

/// One complete list of an account's region.
pub struct Listing<'a> {
    pub account: &'a CloudAccount,
    pub region: &'a str,
    /// The part of the list that belongs to the cluster.
    pub holding: &'a ClusterInventory,
    /// When the region was listed the time before.
    pub before: Option<Time>,
    pub at: Time,
    /// False if the region is merely no longer read, so that what the list lacks has not stopped.
    pub is_real: bool,
}

/// Writes a listing. Any process may do so, in between the batches of the cluster's collector.
pub async fn write(db: &Db, cluster: ClusterId, listing: &Listing<'_>) -> Result<()> {
    let inventory = listing.holding;
    let mut tx = db.begin().await?;
    leases::lock(&mut tx, cluster).await?;

    let sightings = sightings(&mut tx, cluster, listing).await?;
    inventories::note_holding(
        &mut tx,
        listing.account.id,
        listing.region,
        cluster,
        inventory,
        listing.at,
    )
    .await?;

    let observations: Vec<_> = sightings
        .iter()
        .map(|sighting| Observation::Object(Box::new(sighting.clone())))
        .collect();
    let mut batch = Batch::load(&mut tx, cluster, &observations).await?;
    for sighting in &sightings {
        batch.add(&mut tx, sighting).await?;
    }
    let list = InstanceList {
        scope: listing.account.scope_of(listing.region),
        sightings: &sightings,
        previous_at: listing.before,
        at: listing.at,
        absent_have_stopped: listing.is_real,
    };
    batch.objects.end_unlisted(&mut tx, &list).await?;
    batch.store(&mut tx).await?;

    if let Some(tier) = inventory.tier {
        inventories::note_tier(&mut tx, cluster, tier, listing.at).await?;
    }
    tx.commit().await
}

/// Turns a listing into sightings. Whether an instance has started anew depends on its latest run.
async fn sightings(
    conn: &mut PgConnection,
    cluster: ClusterId,
    listing: &Listing<'_>,
) -> Result<Vec<Sighting>> {
    let inventory = listing.holding;
    let provider_keys = column(&inventory.instances, |placed| {
        placed.instance.provider_key()
    });
    let latest_runs = sqlx::query_scalar!(
        "SELECT DISTINCT ON (provider_id) body FROM objects
         WHERE cluster_id = $1 AND provider_id = ANY($2) AND resource = 'instances'
         ORDER BY provider_id, created_at DESC, gone_at DESC NULLS FIRST",
        cluster.0,
        &provider_keys,
    )
    .fetch_all(conn)
    .await?;

    let mut latest_by_key = HashMap::new();
    for run in &latest_runs {
        if let Some(key) = run.provider_key() {
            latest_by_key.insert(key, run);
        }
    }

    let look = Look {
        cluster,
        scope: listing.account.scope_of(listing.region),
        before: listing.before,
        at: listing.at,
    };
    let mut sightings = inventory.sightings.clone();
    for (placed, key) in inventory.instances.iter().zip(&provider_keys) {
        let latest_run = latest_by_key.get(key).copied();
        sightings.extend(look.sighting(placed, latest_run));
    }
    Ok(sightings)
}
