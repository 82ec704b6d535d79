//! Stops following the instances in regions that an account no longer covers. Nothing would ever
//! report their end, so they would be billed for ever.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::domain::accounts::account::CloudAccount;
use crate::domain::accounts::assign::ClusterInventory;
use crate::domain::base::ids::CloudAccountId;
use crate::service::runtime::task_runner::{Payload, TaskOutcome, Worker};
use crate::service::shared::error::Result;
use crate::store;
use crate::store::Db;
use crate::store::accounts::inventories;
use crate::store::ingest::instances::{self, Listing};

/// The task that follows a change of an account's regions.
#[derive(Serialize, Deserialize)]
pub struct ReleaseInstances {
    pub account: CloudAccountId,
}

impl Payload for ReleaseInstances {
    const KIND: &str = "release-instances";

    fn subject(&self) -> String {
        self.account.to_string()
    }
}

#[derive(Clone)]
pub struct InstanceReleaser {
    pub db: Db,
}

impl Worker for InstanceReleaser {
    type Payload = ReleaseInstances;
    const TIME_LIMIT: Duration = Duration::from_mins(5);

    async fn run(&self, task: ReleaseInstances) -> Result<TaskOutcome> {
        let mut conn = self.db.acquire().await?;
        let accounts = store::accounts::list(&mut conn).await?;
        drop(conn);

        // An account that has been deleted since has released all its instances.
        if let Some(account) = accounts.iter().find(|account| account.id == task.account) {
            let covered: Vec<&str> = account.jobs().into_iter().map(|job| job.region).collect();
            release_instances(&self.db, account, &covered).await?;
        }
        Ok(TaskOutcome::Done)
    }
}

/// Releases an account's instances in all regions but the `kept` ones.
pub async fn release_instances(db: &Db, account: &CloudAccount, kept: &[&str]) -> Result<()> {
    let mut conn = db.acquire().await?;
    let clusters = inventories::tenancies_of(&mut conn, account.id).await?;
    let now = store::postgres::clocks::now(&mut conn).await?;
    drop(conn);

    for cluster in clusters {
        if kept.contains(&cluster.region.as_str()) {
            continue;
        }
        let empty_listing = Listing {
            account,
            region: &cluster.region,
            holding: &ClusterInventory::default(),
            before: Some(cluster.listed_at),
            at: now,
            is_real: false,
        };
        instances::write(db, cluster.cluster_id, &empty_listing).await?;
    }
    Ok(())
}
