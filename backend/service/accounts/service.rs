//! Lists, adds, changes and deletes cloud accounts, and finds the EKS clusters that they have.

use std::sync::Arc;

use anyhow::Context;

use crate::collect::clouds::aws::eks;
use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::accounts::account::{CloudAccount, EksCluster, NewCloudAccount};
use crate::domain::accounts::credentials;
use crate::domain::accounts::credentials::AccountCredentials;
use crate::domain::base::invalid::Invalid;
use crate::service::accounts::eks_address::EksAddress;
use crate::service::accounts::error::AccountError;
use crate::service::accounts::inventory::INVENTORY_JOB;
use crate::service::accounts::logins::{CloudLogins, find_account};
use crate::service::accounts::release::{self, ReleaseInstances};
use crate::service::config::Config;
use crate::service::runtime::task_runner;
use crate::service::shared::error::{Error, ErrorKind, Result};
use crate::store;
use crate::store::PgConnection;
use crate::store::access::audit;
use crate::store::postgres::database::Database;
use crate::store::runtime::jobs;

/// What an edit does with the stored credentials that it gives no new ones for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StoredCredentials {
    Keep,
    Remove,
}

pub struct Accounts {
    pub db: Database,
    pub config: Arc<Config>,
    pub logins: CloudLogins,
}

impl Accounts {
    pub async fn list(&self, scope: &Scope) -> Result<Vec<CloudAccount>> {
        scope.require(Role::Admin)?;
        self.logins.accounts().await
    }

    pub async fn get(&self, scope: &Scope, id_or_name: &str) -> Result<CloudAccount> {
        scope.require(Role::Admin)?;
        self.logins.account(id_or_name).await
    }

    /// Asks AWS for the EKS clusters in all regions of an account.
    pub async fn eks_clusters(&self, scope: &Scope, id_or_name: &str) -> Result<Vec<EksCluster>> {
        let account = self.get(scope, id_or_name).await?;
        let mut found = Vec::new();
        for region in &account.regions {
            let client = self.logins.aws_client(&account, region).await?;
            let names = eks::clusters(&client)
                .await
                .map_err(AccountError::CloudUnreadable)?;
            for name in names {
                found.push(EksCluster {
                    name,
                    region: region.clone(),
                });
            }
        }
        Ok(found)
    }

    pub async fn add(&self, actor: &Actor, new: &NewCloudAccount) -> Result<CloudAccount> {
        actor.require(Role::Admin)?;
        self.config.refuse_in_demo()?;
        let credentials = new.credentials.clone().unwrap_or_default();
        new.check(&credentials)?;
        let sealed = self.encrypt(&credentials)?;

        let mut tx = self.db.writes.begin().await?;
        let inserted = store::accounts::insert(&mut tx, new, sealed.as_deref()).await;
        let id = inserted.map_err(|error| name_taken(error, &new.name))?;
        audit::record(&mut tx, actor, "account.add", &new.name).await?;

        let account = find_account(&mut tx, &id.to_string()).await?;
        read_afresh(&mut tx, &account).await?;
        tx.commit().await?;
        Ok(account)
    }

    pub async fn replace(
        &self,
        actor: &Actor,
        id_or_name: &str,
        new: &NewCloudAccount,
        stored: StoredCredentials,
    ) -> Result<CloudAccount> {
        actor.require(Role::Admin)?;
        self.config.refuse_in_demo()?;
        let old = self.logins.account(id_or_name).await?;
        if old.cloud != new.cloud {
            return Err(Invalid::field("cloud", "cannot change; add another account").into());
        }

        let given = new.credentials.clone().unwrap_or_default();
        let credentials = match stored {
            StoredCredentials::Keep => self.merge_with_stored(&old, given).await?,
            StoredCredentials::Remove => given,
        };
        new.check(&credentials)?;
        let sealed = self.encrypt(&credentials)?;

        let mut tx = self.db.writes.begin().await?;
        let updated = store::accounts::update(&mut tx, old.id, new, sealed.as_deref()).await;
        updated.map_err(|error| name_taken(error, &new.name))?;
        audit::record(&mut tx, actor, "account.replace", &new.name).await?;

        let account = find_account(&mut tx, &old.id.to_string()).await?;
        read_afresh(&mut tx, &account).await?;
        task_runner::enqueue(
            &mut tx,
            ReleaseInstances {
                account: account.id,
            },
        )
        .await?;
        tx.commit().await?;
        Ok(account)
    }

    pub async fn delete(&self, actor: &Actor, id_or_name: &str) -> Result<()> {
        actor.require(Role::Admin)?;
        let mut conn = self.db.writes.acquire().await?;
        let account = find_account(&mut conn, id_or_name).await?;
        if connects_a_cluster(&mut conn, &account).await? {
            return Err(AccountError::AccountInUse(account.name).into());
        }
        drop(conn);

        // This comes first, so that a crash leaves an account that can be deleted again.
        release::release_instances(&self.db.writes, &account, &[]).await?;

        let mut tx = self.db.writes.begin().await?;
        store::accounts::delete(&mut tx, account.id).await?;
        audit::record(&mut tx, actor, "account.delete", &account.name).await?;
        Ok(tx.commit().await?)
    }

    async fn merge_with_stored(
        &self,
        account: &CloudAccount,
        given: AccountCredentials,
    ) -> Result<AccountCredentials> {
        match self.logins.with_secrets(account).await {
            Ok(stored) => Ok(credentials::merge(account.cloud, stored.secrets, &given)),
            // The key to the stored credentials is lost, and entering them again is the remedy.
            Err(error) if error.kind() == ErrorKind::Conflict && !given.is_empty() => Ok(given),
            Err(error) => Err(error),
        }
    }

    /// Returns `None` for an account that has no credentials of its own.
    fn encrypt(&self, credentials: &AccountCredentials) -> Result<Option<Vec<u8>>> {
        if credentials.is_empty() {
            return Ok(None);
        }
        let json = serde_json::to_string(credentials).context("credentials cannot be stored")?;
        Ok(Some(self.config.secret_key.encrypt_credentials(&json)?))
    }
}

fn name_taken(error: store::Error, name: &str) -> Error {
    let taken = AccountError::AccountNameTaken(name.to_owned());
    Error::of_constraint(error, store::accounts::NAME_TAKEN, taken)
}

async fn connects_a_cluster(conn: &mut PgConnection, account: &CloudAccount) -> Result<bool> {
    let account_id = account.id.to_string();
    for (_, access) in store::clusters::accesses(conn).await? {
        if EksAddress::of(&access).is_some_and(|address| address.account_id == account_id) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Has an account read at once, since what its earlier settings gave says nothing about the new
/// ones. Price feeds that have failed may work with it too.
async fn read_afresh(conn: &mut PgConnection, account: &CloudAccount) -> Result<()> {
    jobs::restart(conn, INVENTORY_JOB, &account.job_keys()).await?;
    Ok(jobs::retry_failed(conn).await?)
}
