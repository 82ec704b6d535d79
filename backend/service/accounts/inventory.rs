//! Reading each cloud account's instances into the clusters that they belong to.

use std::collections::BTreeMap;

use anyhow::Context;
use chrono::TimeDelta;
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
use crate::service::app::App;
use crate::service::runtime::jobs::JobKind;
use crate::service::shared::error::Result;
use crate::store;
use crate::store::accounts::inventories;
use crate::store::ingest::instances::Listing;

const NAME: &str = "inventory";

/// AWS shows a terminated instance for less than an hour.
pub const JOB: JobKind = JobKind {
    name: NAME,
    interval: TimeDelta::minutes(5),
    keys: |app| {
        Box::pin(async {
            Ok(app
                .accounts()
                .await?
                .iter()
                .flat_map(CloudAccount::job_keys)
                .collect())
        })
    },
    run: |app, key| Box::pin(app.take_inventory(key)),
};

/// Many regions are listed at once, but few are stored at once, which leaves the database's connections to others.
static STORING: Semaphore = Semaphore::const_new(2);

/// What came of storing an inventory.
struct Stored {
    instances: usize,
    clusters: usize,
    has_new_cluster: bool,
}

impl App {
    async fn take_inventory(&self, key: &str) -> Result<String> {
        for account in self.accounts().await? {
            if let Some((_, region)) = account.jobs().into_iter().find(|(own, _)| own == key) {
                return self.list_region(&account, region, key).await;
            }
        }
        Ok("The account is gone".to_owned())
    }

    async fn list_region(&self, account: &CloudAccount, region: &str, key: &str) -> Result<String> {
        let login = self.login(account).await?;
        if account.cloud == Cloud::Gcp && account.scope.is_none() {
            return Ok("It names no project, and is used for prices only".to_owned());
        }
        let mut conn = self.conn().await?;
        let at = store::postgres::clocks::now(&mut conn).await?;
        let known_types =
            store::prices::instance_types::described(&mut conn, account.cloud).await?;
        let mark = inventories::activity_mark(&mut conn, account.id, region).await?;
        drop(conn);

        let first_look = at - GroupActivity::FIRST_SPAN;
        let activities_since = mark.unwrap_or(first_look);
        let survey = InventoryRequest {
            http: &self.web,
            account: &login,
            region,
            known_types: &known_types,
            activities_since,
        };
        let found = clouds::inventory(&survey).await?;
        let stored = self.store_inventory(account, region, &found, at).await?;

        // Earlier looks have dropped the activities of a cluster that they did not know.
        let must_look_back = stored.has_new_cluster && activities_since > first_look;
        let next_mark = if must_look_back {
            Some(first_look)
        } else {
            found.activity_mark(at)
        };
        if let Some(since) = next_mark {
            inventories::set_activity_mark(&mut *self.conn().await?, account.id, region, since)
                .await?;
        }
        self.warn(NAME, key, &found.warnings()).await?;

        let instances = count(found.instances.len(), "instance");
        Ok(format!(
            "{instances}, {} of them in {}",
            stored.instances,
            count(stored.clusters, "cluster")
        ))
    }

    async fn store_inventory(
        &self,
        account: &CloudAccount,
        region: &str,
        found: &Inventory,
        at: Time,
    ) -> Result<Stored> {
        let _turn = STORING
            .acquire()
            .await
            .context("cannot wait for a turn to store")?;
        self.store_instance_types(&found.types).await?;

        let instance_ids: Vec<_> = found.instances.iter().filter_map(Instance::key).collect();
        let mut conn = self.conn().await?;
        let nodes = inventories::known_nodes(&mut conn, &instance_ids).await?;
        let watched = inventories::watched_clusters(&mut conn, account.id, region).await?;
        let tenancies = inventories::tenancies_of(&mut conn, account.id).await?;
        drop(conn);
        let here = tenancies.iter().filter(|tenancy| tenancy.region == region);
        let listed_before: BTreeMap<ClusterId, Time> = here
            .map(|tenancy| (tenancy.cluster_id, tenancy.listed_at))
            .collect();

        let mut holdings = assign::assign(found, &nodes, &watched, at);
        // A cluster that has nothing here any more must be told so.
        for cluster in listed_before.keys() {
            let nothing = ClusterInventory {
                lacks_pools: found.lacks(Feature::Pools),
                ..ClusterInventory::default()
            };
            holdings.entry(*cluster).or_insert(nothing);
        }
        for (cluster, holding) in &holdings {
            let before = listed_before.get(cluster).copied();
            let listing = Listing {
                account,
                region,
                holding,
                before,
                at,
                is_real: true,
            };
            store::ingest::instances::write(&self.db, *cluster, &listing).await?;
        }
        Ok(Stored {
            instances: holdings
                .values()
                .map(|holding| holding.instances.len())
                .sum(),
            clusters: holdings.len(),
            has_new_cluster: holdings.len() > listed_before.len(),
        })
    }

    /// Stops following an account's instances outside the `kept` regions, so that none is billed for ever.
    pub async fn release_instances(&self, account: &CloudAccount, kept: &[&str]) -> Result<()> {
        let tenancies = inventories::tenancies_of(&mut *self.conn().await?, account.id).await?;
        let at = self.trusted_now().await?;
        for tenancy in tenancies
            .iter()
            .filter(|tenancy| !kept.contains(&tenancy.region.as_str()))
        {
            let listing = Listing {
                account,
                region: &tenancy.region,
                holding: &ClusterInventory::default(),
                before: Some(tenancy.listed_at),
                at,
                is_real: false,
            };
            store::ingest::instances::write(&self.db, tenancy.cluster_id, &listing).await?;
        }
        Ok(())
    }
}
