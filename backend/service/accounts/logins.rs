//! Turns stored cloud accounts into credentials and clients.

use anyhow::Context;

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::eks;
use crate::collect::clouds::provider::{AccountWithSecrets, CloudHttp};
use crate::domain::accounts::account::CloudAccount;
use crate::domain::accounts::credentials::AccountCredentials;
use crate::domain::base::cloud::Cloud;
use crate::service::accounts::eks_address::EksAddress;
use crate::service::accounts::error::AccountError;
use crate::service::shared::error::Result;
use crate::service::shared::vault::SecretKey;
use crate::store;
use crate::store::clusters::Access;
use crate::store::{Db, PgConnection};

#[derive(Clone)]
pub struct CloudLogins {
    /// The pool of the kind of work that the accounts are needed for.
    pub db: Db,
    pub secret_key: SecretKey,
    pub http: CloudHttp,
}

impl CloudLogins {
    pub async fn accounts(&self) -> Result<Vec<CloudAccount>> {
        let mut conn = self.db.acquire().await?;
        Ok(store::accounts::list(&mut conn).await?)
    }

    pub async fn account(&self, id_or_name: &str) -> Result<CloudAccount> {
        let mut conn = self.db.acquire().await?;
        find_account(&mut conn, id_or_name).await
    }

    /// The account with its decrypted credentials. They are empty if none are stored.
    pub async fn with_secrets(&self, account: &CloudAccount) -> Result<AccountWithSecrets> {
        let mut conn = self.db.acquire().await?;
        let mut secrets = AccountCredentials::default();
        if let Some(sealed) = store::accounts::credentials(&mut conn, account.id).await? {
            let json = self.secret_key.decrypt_credentials(&sealed)?;
            secrets = serde_json::from_str(&json).context("the stored credentials are damaged")?;
        }
        Ok(AccountWithSecrets {
            account: account.clone(),
            secrets,
        })
    }

    pub async fn aws_client(&self, account: &CloudAccount, region: &str) -> Result<Client> {
        if account.cloud != Cloud::Aws || !account.covers(region) {
            let refusal = AccountError::AccountLacksRegion {
                account: account.name.clone(),
                region: region.to_owned(),
            };
            return Err(refusal.into());
        }
        let login = self.with_secrets(account).await?;
        let client = Client::new(&self.http, &login, region).await;
        Ok(client.map_err(AccountError::CloudUnreadable)?)
    }

    pub async fn eks_cluster(&self, access: &Access) -> Result<eks::Cluster> {
        let address = EksAddress::of(access).context("the cluster names no account")?;
        let account = self.account(address.account_id).await?;
        let client = self.aws_client(&account, address.region).await?;
        Ok(eks::Cluster {
            client,
            name: address.name.to_owned(),
        })
    }
}

pub async fn find_account(conn: &mut PgConnection, id_or_name: &str) -> Result<CloudAccount> {
    for account in store::accounts::list(conn).await? {
        if account.name == id_or_name || account.id.to_string() == id_or_name {
            return Ok(account);
        }
    }
    Err(AccountError::AccountNotFound(id_or_name.to_owned()).into())
}
