//! The job that lists each cloud account's instances, and stores them with the clusters that they
//! belong to.

use std::collections::BTreeMap;

use anyhow::Context;
use chrono::TimeDelta;
use futures::future::BoxFuture;
use tokio::sync::Semaphore;

use crate::collect::clouds;
use crate::collect::clouds::provider::InventoryRequest;
use crate::domain::accounts::account::CloudAccount;
use crate::domain::accounts::assign::{self, ClusterInventory};
use crate::domain::accounts::instance::Instance;
use crate::domain::accounts::inventory::{Feature, Inventory};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::ClusterId;
use crate::domain::base::text::count;
use crate::domain::base::time::Time;
use crate::domain::history::group_activity::GroupActivity;
use crate::service::accounts::logins::CloudLogins;
use crate::service::prices::fetched::store_instance_types;
use crate::service::runtime::job_runner::{self, JobKind, SIDE_BY_SIDE};
use crate::service::shared::error::Result;
use crate::store;
use crate::store::Db;
use crate::store::accounts::inventories;
use crate::store::ingest::instances::{self, Listing};

pub const INVENTORY_JOB: &str = "inventory";

/// Many regions are listed at once, but few are stored at once. That leaves connections to others.
static STORING: Semaphore = Semaphore::const_new(2);

pub struct InventoryJob {
    pub db: Db,
    pub logins: CloudLogins,
}

/// What came of storing an inventory.
struct StoredInventory {
    instances: usize,
    clusters: usize,
    has_new_cluster: bool,
}

impl JobKind for InventoryJob {
    fn name(&self) -> &'static str {
        INVENTORY_JOB
    }

    /// AWS shows a terminated instance for less than an hour.
    fn interval(&self) -> TimeDelta {
        TimeDelta::minutes(5)
    }

    fn at_once(&self) -> usize {
        SIDE_BY_SIDE
    }

    /// There is one job for each region of each account.
    fn keys(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async {
            let accounts = self.logins.accounts().await?;
            Ok(accounts.iter().flat_map(CloudAccount::job_keys).collect())
        })
    }

    fn run<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<String>> {
        Box::pin(async move {
            for account in self.logins.accounts().await? {
                for job in account.jobs() {
                    if job.key == key {
                        return self.list_region(&account, job.region, key).await;
                    }
                }
            }
            Ok("The account is gone".to_owned())
        })
    }
}

impl InventoryJob {
    async fn list_region(&self, account: &CloudAccount, region: &str, key: &str) -> Result<String> {
        let login = self.logins.with_secrets(account).await?;
        if account.cloud == Cloud::Gcp && account.scope.is_none() {
            return Ok("It names no project, and is used for prices only".to_owned());
        }

        let mut conn = self.db.acquire().await?;
        let now = store::postgres::clocks::now(&mut conn).await?;
        let known_types =
            store::prices::instance_types::described(&mut conn, account.cloud).await?;
        let activity_mark = inventories::activity_mark(&mut conn, account.id, region).await?;
        drop(conn);

        let earliest_activity = now - GroupActivity::FIRST_SPAN;
        let activities_since = activity_mark.unwrap_or(earliest_activity);
        let request = InventoryRequest {
            http: &self.logins.http,
            account: &login,
            region,
            known_types: &known_types,
            activities_since,
        };
        let found = clouds::inventory(&request).await?;
        let stored = self.store(account, region, &found, now).await?;

        // Earlier runs have dropped the activities of a cluster that they did not know.
        let must_look_back = stored.has_new_cluster && activities_since > earliest_activity;
        let next_mark = if must_look_back {
            Some(earliest_activity)
        } else {
            found.activity_mark(now)
        };
        if let Some(since) = next_mark {
            let mut conn = self.db.acquire().await?;
            inventories::set_activity_mark(&mut conn, account.id, region, since).await?;
        }
        job_runner::set_warnings(&self.db, INVENTORY_JOB, key, &found.warnings()).await?;

        let listed = count(found.instances.len(), "instance");
        let clusters = count(stored.clusters, "cluster");
        Ok(format!(
            "{listed}, {} of them in {clusters}",
            stored.instances
        ))
    }

    /// Sorts an inventory by cluster, and stores each cluster's part.
    async fn store(
        &self,
        account: &CloudAccount,
        region: &str,
        found: &Inventory,
        at: Time,
    ) -> Result<StoredInventory> {
        let _turn = STORING
            .acquire()
            .await
            .context("cannot wait for a turn to store")?;
        store_instance_types(&self.db, &found.types).await?;

        let instance_ids: Vec<_> = found.instances.iter().filter_map(Instance::key).collect();
        let mut conn = self.db.acquire().await?;
        let known_nodes = inventories::known_nodes(&mut conn, &instance_ids).await?;
        let watched_clusters = inventories::watched_clusters(&mut conn, account.id, region).await?;
        let mut last_listed: BTreeMap<ClusterId, Time> = BTreeMap::new();
        for cluster in inventories::tenancies_of(&mut conn, account.id).await? {
            if cluster.region == region {
                last_listed.insert(cluster.cluster_id, cluster.listed_at);
            }
        }
        drop(conn);

        let mut by_cluster = assign::assign(found, &known_nodes, &watched_clusters, at);
        // A cluster that has nothing here any more must be told so.
        for cluster in last_listed.keys() {
            let nothing = ClusterInventory {
                lacks_pools: found.lacks(Feature::Pools),
                ..ClusterInventory::default()
            };
            by_cluster.entry(*cluster).or_insert(nothing);
        }

        let mut stored_instances = 0;
        for (cluster, inventory) in &by_cluster {
            let listing = Listing {
                account,
                region,
                holding: inventory,
                before: last_listed.get(cluster).copied(),
                at,
                is_real: true,
            };
            instances::write(&self.db, *cluster, &listing).await?;
            stored_instances += inventory.instances.len();
        }
        Ok(StoredInventory {
            instances: stored_instances,
            clusters: by_cluster.len(),
            has_new_cluster: by_cluster.len() > last_listed.len(),
        })
    }
}
