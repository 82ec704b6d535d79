//! Writing what a cloud account has of one cluster.

use super::Batch;
use crate::{
    domain::{
        ids::ClusterId,
        inventory::{Account, Holding},
        observation::Observation,
        time::Time,
    },
    store::{Db, Result, accounts, leases},
};

/// One complete list of an account's region.
pub struct Listing<'a> {
    pub account: &'a Account,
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
    let sightings = &listing.holding.sightings;
    let observations: Vec<_> =
        sightings.iter().map(|sighting| Observation::Object(Box::new(sighting.clone()))).collect();
    let mut tx = db.begin().await?;
    leases::lock(&mut tx, cluster).await?;
    accounts::note_holding(&mut tx, listing.account.id, listing.region, cluster, listing.holding, listing.at).await?;
    let mut batch = Batch::load(&mut tx, cluster, &observations).await?;
    for sighting in sightings {
        batch.add(&mut tx, sighting).await?;
    }
    batch.objects.end_unlisted(&mut tx, listing).await?;
    batch.store(&mut tx).await?;
    tx.commit().await
}
