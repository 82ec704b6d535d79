//! Writing what a cloud account has of one cluster.

use std::collections::HashMap;

use sqlx::{PgConnection, PgPool as Db, Result};

use crate::domain::accounts::account::CloudAccount;
use crate::domain::accounts::assign::ClusterInventory;
use crate::domain::accounts::runs::Look;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::time::Time;
use crate::domain::observations::observation::{Observation, Sighting};
use crate::store::accounts::inventories;
use crate::store::ingest::Batch;
use crate::store::runtime::leases;

/// One complete list of an account's region.
pub struct Listing<'a> {
    pub account: &'a CloudAccount,
    pub region: &'a str,
    pub holding: &'a ClusterInventory,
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
    let sightings = &sightings(&mut tx, cluster, listing).await?;
    let observations: Vec<_> = sightings
        .iter()
        .map(|sighting| Observation::Object(Box::new(sighting.clone())))
        .collect();
    inventories::note_holding(
        &mut tx,
        listing.account.id,
        listing.region,
        cluster,
        listing.holding,
        listing.at,
    )
    .await?;
    let mut batch = Batch::load(&mut tx, cluster, &observations).await?;
    for sighting in sightings {
        batch.add(&mut tx, sighting).await?;
    }
    batch
        .objects
        .end_unlisted(&mut tx, listing, sightings)
        .await?;
    batch.store(&mut tx).await?;
    if let Some(tier) = listing.holding.tier {
        inventories::note_tier(&mut tx, cluster, tier, listing.at).await?;
    }
    tx.commit().await
}

async fn sightings(
    conn: &mut PgConnection,
    cluster: ClusterId,
    listing: &Listing<'_>,
) -> Result<Vec<Sighting>> {
    let holding = listing.holding;
    let provider_keys: Vec<_> = holding
        .instances
        .iter()
        .map(|placed| placed.instance.provider_key())
        .collect();
    let latest_runs = sqlx::query_scalar!(
        "SELECT DISTINCT ON (provider_id) body FROM objects
         WHERE cluster_id = $1 AND provider_id = ANY($2) AND resource = 'instances'
         ORDER BY provider_id, created_at DESC, gone_at DESC NULLS FIRST",
        cluster.0,
        &provider_keys,
    );
    let latest_runs = latest_runs.fetch_all(conn).await?;
    let by_key: HashMap<_, _> = latest_runs
        .iter()
        .filter_map(|run| Some((run.provider_key()?, run)))
        .collect();

    let look = Look {
        cluster,
        scope: listing.account.scope_of(listing.region),
        before: listing.before,
        at: listing.at,
    };
    let mut sightings = holding.sightings.clone();
    for (placed, key) in holding.instances.iter().zip(&provider_keys) {
        sightings.extend(look.sighting(placed, by_key.get(key).copied()));
    }
    Ok(sightings)
}
