//! Writing what collectors observe. A batch is one transaction under the cluster's lease,
//! and writing it twice changes nothing.

mod objects;
mod pools;
mod records;
pub(super) mod watches;

use self::objects::Objects;
use super::{
    Db, Result,
    leases::{self, Lease},
    prices,
};
use crate::domain::observation::{Content, Observation};

#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    Written,
    /// Nothing was written: the cluster is now another collector's.
    LeaseLost,
}

pub async fn write(db: &Db, lease: Lease, batch: &[Observation]) -> Result<Outcome> {
    let cluster = lease.cluster;
    let mut tx = db.begin().await?;
    if !leases::renew(&mut tx, lease).await? {
        return Ok(Outcome::LeaseLost);
    }
    let mut objects = Objects::load(&mut tx, cluster, batch).await?;
    for observation in batch {
        match observation {
            Observation::Connected { version, resources } => {
                watches::connect(&mut tx, cluster, version.as_deref(), resources).await?;
            }
            Observation::Unreachable { problem, at } => watches::disconnect(&mut tx, cluster, problem, *at).await?,
            Observation::Alive { at } => watches::advance(&mut tx, cluster, *at).await?,
            Observation::Interrupted { resource, state, detail } => {
                watches::interrupt(&mut tx, cluster, *resource, *state, detail.as_deref()).await?;
            }
            Observation::Listed { resource, present, at } => {
                let watched_until = watches::resume(&mut tx, cluster, *resource, *at).await?;
                objects.end_absent(&mut tx, *resource, present, watched_until, *at).await?;
                pools::withdraw_absent(&mut tx, cluster, *resource, present).await?;
            }
            Observation::Object(sighting) => match &sighting.content {
                Content::Node(snapshot) => objects.absorb(sighting, snapshot),
                Content::Pool(pool) => pools::declare(&mut tx, cluster, sighting, pool).await?,
            },
        }
    }
    let changed = objects.into_changed();
    if !changed.is_empty() {
        prices::hold_still(&mut tx).await?;
        records::derive(&mut tx, cluster, changed).await?;
    }
    tx.commit().await?;
    Ok(Outcome::Written)
}
