//! Cloud accounts, and the EKS clusters that they have.

use anyhow::Context;

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::eks;
use crate::collect::clouds::provider::AccountWithSecrets;
use crate::domain::access::actor::Actor;
use crate::domain::accounts::account::{CloudAccount, EksCluster, NewCloudAccount};
use crate::domain::accounts::credentials::{self, AccountCredentials};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::CloudAccountId;
use crate::domain::base::invalid::Invalid;
use crate::domain::clusters::cluster::Source;
use crate::service::accounts::inventory;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::access::audit;
use crate::store::clusters::Access;

/// A cloud's refusal is no fault of ours, and the one who asked must see it.
pub fn refusal(error: anyhow::Error) -> Error {
    Error::Conflict(format!("The cloud could not be read: {error:#}"))
}

/// What an edit does with the stored credentials that it gives no new ones for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StoredCredentials {
    Keep,
    Remove,
}

impl App {
    pub async fn accounts(&self) -> Result<Vec<CloudAccount>> {
        Ok(store::accounts::list(&mut *self.conn().await?).await?)
    }

    pub async fn account(&self, id_or_name: &str) -> Result<CloudAccount> {
        let found = self
            .accounts()
            .await?
            .into_iter()
            .find(|account| account.name == id_or_name || account.id.to_string() == id_or_name);
        found.ok_or_else(|| Error::missing("cloud account", id_or_name))
    }

    pub async fn login(&self, account: &CloudAccount) -> Result<AccountWithSecrets> {
        let mut secrets = Default::default();
        if let Some(sealed) =
            store::accounts::credentials(&mut *self.conn().await?, account.id).await?
        {
            secrets = serde_json::from_str(&self.unseal(&sealed).map_err(Error::Conflict)?)
                .context("the stored credentials are damaged")?;
        }
        Ok(AccountWithSecrets {
            account: account.clone(),
            secrets,
        })
    }

    pub async fn add_account(&self, actor: &Actor, new: &NewCloudAccount) -> Result<CloudAccount> {
        self.refuse_in_demo()?;
        let credentials = new.credentials.clone().unwrap_or_default();
        new.check(&credentials)?;
        let sealed = self.seal_credentials(&credentials)?;

        let mut tx = self.db.begin().await?;
        let inserted = store::accounts::insert(&mut tx, new, sealed.as_deref()).await;
        let id = inserted.map_err(Error::if_taken(
            store::accounts::NAME_TAKEN,
            "cloud account",
            &new.name,
        ))?;
        audit::record(&mut tx, actor, "account.add", &new.name).await?;
        read_afresh(&mut tx, id).await?;
        tx.commit().await?;
        self.account(&id.to_string()).await
    }

    pub async fn replace_account(
        &self,
        actor: &Actor,
        id_or_name: &str,
        new: &NewCloudAccount,
        stored: StoredCredentials,
    ) -> Result<CloudAccount> {
        self.refuse_in_demo()?;
        let old = self.account(id_or_name).await?;
        if old.cloud != new.cloud {
            return Err(Invalid::field("cloud", "cannot change; add another account").into());
        }
        let given = new.credentials.clone().unwrap_or_default();
        let credentials = match stored {
            StoredCredentials::Keep => self.with_stored_credentials(&old, given).await?,
            StoredCredentials::Remove => given,
        };
        new.check(&credentials)?;
        let sealed = self.seal_credentials(&credentials)?;

        let mut tx = self.db.begin().await?;
        let updated = store::accounts::update(&mut tx, old.id, new, sealed.as_deref()).await;
        updated.map_err(Error::if_taken(
            store::accounts::NAME_TAKEN,
            "cloud account",
            &new.name,
        ))?;
        audit::record(&mut tx, actor, "account.replace", &new.name).await?;
        read_afresh(&mut tx, old.id).await?;
        tx.commit().await?;
        let account = self.account(&old.id.to_string()).await?;
        let regions: Vec<_> = account
            .jobs()
            .into_iter()
            .map(|(_, region)| region)
            .collect();
        self.release_instances(&old, &regions).await?;
        Ok(account)
    }

    async fn with_stored_credentials(
        &self,
        account: &CloudAccount,
        given: AccountCredentials,
    ) -> Result<AccountCredentials> {
        match self.login(account).await {
            Ok(login) => Ok(credentials::merge(account.cloud, login.secrets, &given)),
            // Entering credentials again is how an account is mended after the key to the stored ones was lost.
            Err(Error::Conflict(_)) if !given.is_empty() => Ok(given),
            Err(error) => Err(error),
        }
    }

    fn seal_credentials(&self, credentials: &AccountCredentials) -> Result<Option<Vec<u8>>> {
        if credentials.is_empty() {
            return Ok(None);
        }
        self.seal(&serde_json::json!(credentials).to_string())
            .map(Some)
    }

    pub async fn delete_account(&self, actor: &Actor, id_or_name: &str) -> Result<()> {
        let account = self.account(id_or_name).await?;
        let accesses = store::clusters::accesses(&mut *self.conn().await?).await?;
        if accesses.iter().any(|(_, access)| {
            eks_parts(access).is_some_and(|[id, ..]| id == account.id.to_string())
        }) {
            return Err(Error::Conflict(format!(
                "A cluster is connected through {}. Archive it first.",
                account.name
            )));
        }
        self.release_instances(&account, &[]).await?;
        let mut tx = self.db.begin().await?;
        store::accounts::delete(&mut tx, account.id).await?;
        audit::record(&mut tx, actor, "account.delete", &account.name).await?;
        Ok(tx.commit().await?)
    }

    pub async fn aws_client(&self, account: &CloudAccount, region: &str) -> Result<Client> {
        if account.cloud != Cloud::Aws || !account.covers(region) {
            return Err(Error::Conflict(format!(
                "{} is no AWS account with the region {region}.",
                account.name
            )));
        }
        Client::new(&self.web, &self.login(account).await?, region)
            .await
            .map_err(refusal)
    }

    pub async fn eks_clusters(&self, id_or_name: &str) -> Result<Vec<EksCluster>> {
        let (account, mut found) = (self.account(id_or_name).await?, Vec::new());
        for region in &account.regions {
            let names = eks::clusters(&self.aws_client(&account, region).await?)
                .await
                .map_err(refusal)?;
            found.extend(names.into_iter().map(|name| EksCluster {
                name,
                region: region.clone(),
            }));
        }
        Ok(found)
    }

    pub async fn eks_cluster(&self, access: &Access) -> Result<eks::Cluster> {
        let [account, region, name] = eks_parts(access).context("the cluster names no account")?;
        Ok(eks::Cluster {
            client: self
                .aws_client(&self.account(account).await?, region)
                .await?,
            name: name.to_owned(),
        })
    }
}

/// Has an account read at once, since what its earlier settings gave says nothing about the new ones. Price feeds that
/// have failed may work with it too.
async fn read_afresh(conn: &mut store::PgConnection, id: CloudAccountId) -> Result<()> {
    let accounts = store::accounts::list(conn).await?;
    if let Some(account) = accounts.iter().find(|account| account.id == id) {
        store::runtime::jobs::restart(conn, inventory::JOB.name, &account.job_keys()).await?;
    }
    Ok(store::runtime::jobs::retry_failed(conn).await?)
}

pub fn eks_access(account: &CloudAccount, cluster: &EksCluster) -> Access {
    Access {
        source: Source::Eks,
        context: Some(format!(
            "{}/{}/{}",
            account.id, cluster.region, cluster.name
        )),
        kubeconfig: None,
    }
}

/// The account's id, the region and the cluster's name.
fn eks_parts(access: &Access) -> Option<[&str; 3]> {
    Vec::from_iter(
        access
            .context
            .as_deref()
            .filter(|_| access.source == Source::Eks)?
            .splitn(3, '/'),
    )
    .try_into()
    .ok()
}
