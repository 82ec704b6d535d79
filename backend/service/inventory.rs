//! Reading each cloud account's instances into the clusters that they belong to.

use chrono::TimeDelta;

use super::{App, Result, jobs::JobKind};
use crate::{
    collect::cloud,
    domain::{
        classify::Cloud,
        inventory::{self, CloudAccount, Holding, Instance},
        text::count,
        time,
    },
    store::{self, ingest::instances::Listing},
};

/// AWS shows a terminated instance for less than an hour.
pub const JOB: JobKind = JobKind {
    name: "inventory",
    interval: TimeDelta::minutes(5),
    keys: |app| Box::pin(async { Ok(app.accounts().await?.iter().flat_map(CloudAccount::job_keys).collect()) }),
    run: |app, key| Box::pin(app.take_inventory(key)),
};

impl App {
    async fn take_inventory(&self, key: &str) -> Result<String> {
        for account in self.accounts().await? {
            if let Some((_, region)) = account.jobs().into_iter().find(|(own, _)| own == key) {
                return self.list_region(&account, region).await;
            }
        }
        Ok("The account is gone".to_owned())
    }

    async fn list_region(&self, account: &CloudAccount, region: &str) -> Result<String> {
        let (login, at) = (self.login(account).await?, time::now());
        if account.cloud == Cloud::Gcp && account.scope.is_none() {
            return Ok("It names no project, and is used for prices only".to_owned());
        }
        let known = store::instance_types::described(&mut *self.conn().await?, account.cloud).await?;
        let found = cloud::inventory(&self.web, &login, region, &known).await?;
        self.store_instance_types(&found.types).await?;

        let mut conn = self.conn().await?;
        let nodes =
            store::accounts::known_nodes(&mut conn, &Vec::from_iter(found.instances.iter().filter_map(Instance::key)))
                .await?;
        let mut tenancies = store::accounts::tenancies(&mut conn).await?;
        tenancies.retain(|tenancy| tenancy.account_id == account.id && tenancy.region == region);
        let watched =
            store::clusters::list(&mut conn).await?.into_iter().filter(|cluster| cluster.archived_at.is_none());
        let named = tenancies.iter().filter_map(|tenancy| Some((tenancy.name.clone()?, tenancy.cluster_id)));
        let names: Vec<_> = named.chain(watched.map(|cluster| (cluster.name, cluster.id))).collect();
        drop(conn);

        let mut holdings = inventory::assign(&found, &account.scope_of(region), &nodes, &names, at);
        for tenancy in &tenancies {
            holdings.entry(tenancy.cluster_id).or_default();
        }
        for (cluster, holding) in &holdings {
            let before =
                tenancies.iter().find(|tenancy| tenancy.cluster_id == *cluster).map(|tenancy| tenancy.listed_at);
            store::ingest::instances::write(
                &self.db,
                *cluster,
                &Listing { account, region, holding, before, at, is_real: true },
            )
            .await?;
        }
        let placed: usize = holdings.values().map(Holding::instances).sum();
        Ok(format!(
            "{}, {placed} of them in {}",
            count(found.instances.len(), "instance"),
            count(holdings.len(), "cluster")
        ))
    }

    /// Stops following an account's instances outside the `kept` regions, so that none is billed for ever.
    pub(super) async fn release_instances(&self, account: &CloudAccount, kept: &[String]) -> Result<()> {
        let tenancies = store::accounts::tenancies(&mut *self.conn().await?).await?;
        for tenancy in tenancies
            .iter()
            .filter(|tenancy| tenancy.account_id == account.id && !kept.is_empty() && !kept.contains(&tenancy.region))
        {
            let (holding, before) = (&Holding::default(), Some(tenancy.listed_at));
            let listing =
                Listing { account, region: &tenancy.region, holding, before, at: time::now(), is_real: false };
            store::ingest::instances::write(&self.db, tenancy.cluster_id, &listing).await?;
        }
        Ok(())
    }
}
