//! The traits that each cloud implements, and the requests and settings that they are given.

use std::collections::HashSet;

use anyhow::{Context, Result};
use chrono::TimeDelta;
use futures::future::BoxFuture;

use crate::collect::clouds::endpoint::{Endpoint, Endpoints};
use crate::collect::fetch::Fetcher;
use crate::domain::accounts::account::CloudAccount;
use crate::domain::accounts::credentials::AccountCredentials;
use crate::domain::accounts::instance::Instance;
use crate::domain::accounts::inventory::Inventory;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::Time;
use crate::domain::prices::instance_type::type_key;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::shape::Market;

/// A cloud that nodeledger can read.
pub trait CloudProvider: Sync {
    fn cloud(&self) -> Cloud;

    /// The cloud's services. Each one becomes a flag of `nodeledger serve`.
    fn endpoints(&self) -> &'static [Endpoint];

    /// The sources of the cloud's list prices. Each one becomes a kind of recurring job.
    fn price_feeds(&self) -> &'static [&'static dyn PriceFeed];

    /// Lists every instance of an account, or fails. When any other list cannot be read, such as
    /// that of the disks, the inventory notes a gap and goes on.
    fn inventory<'a>(&self, request: &'a InventoryRequest<'a>) -> BoxFuture<'a, Result<Inventory>>;
}

/// A source of list prices.
pub trait PriceFeed: Sync {
    /// The kind of the feed's jobs. It is stored, so it must not change.
    fn name(&self) -> &'static str;

    /// The name under which the feed's prices are stored, and which cost lines show.
    fn source(&self) -> &'static str;

    fn cloud(&self) -> Cloud;

    /// How long fetched prices are used before they are fetched again.
    fn interval(&self) -> TimeDelta {
        TimeDelta::hours(24)
    }

    /// Whether the feed answers only to a cloud account's credentials.
    fn needs_account(&self) -> bool {
        false
    }

    /// The key of the job that fetches a market's prices, or `None` if this feed lacks them.
    /// A key is `REGION` or `REGION/LIST`, and markets with the same key share one job.
    fn key(&self, market: &Market, endpoints: &Endpoints) -> Option<String>;

    fn fetch<'a>(&self, request: &'a PriceRequest<'a>) -> BoxFuture<'a, Result<PriceList>>;
}

/// What one job asks of a price feed.
pub struct PriceRequest<'a> {
    pub http: &'a CloudHttp,
    pub region: &'a str,
    /// The part of the job's key after the region, such as `linux`. It may be empty.
    pub list: &'a str,
    /// The account to sign in with, if the feed needs one.
    pub account: Option<AccountWithSecrets>,
    pub now: Time,
}

impl<'a> PriceRequest<'a> {
    /// The request, without an account, for a key that [`PriceFeed::key`] gave.
    pub fn of_key(http: &'a CloudHttp, key: &'a str, now: Time) -> Self {
        let (region, list) = key.split_once('/').unwrap_or((key, ""));
        Self {
            http,
            region,
            list,
            account: None,
            now,
        }
    }

    pub fn required_account(&self) -> Result<&AccountWithSecrets> {
        self.account.as_ref().context("it needs a cloud account")
    }
}

/// What one job asks of a cloud's inventory.
pub struct InventoryRequest<'a> {
    pub http: &'a CloudHttp,
    pub account: &'a AccountWithSecrets,
    /// The region to list. It is empty for a cloud whose regions are all listed at once.
    pub region: &'a str,
    /// The keys of the instance types whose facts are stored already, and need not be fetched.
    pub known_types: &'a HashSet<String>,
    /// How far back the launches and terminations of scaling groups are read.
    pub activities_since: Time,
}

impl InventoryRequest<'_> {
    /// Whether the facts of an instance's type have yet to be fetched.
    pub fn lacks_type_of(&self, instance: &Instance) -> bool {
        let key = type_key(&instance.instance_type);
        !self.known_types.contains(&key)
    }
}

/// The HTTP client for the clouds, and the addresses that it may contact.
#[derive(Clone)]
pub struct CloudHttp {
    pub fetcher: Fetcher,
    pub endpoints: Endpoints,
}

/// A cloud account with its stored secrets.
#[derive(Clone)]
pub struct AccountWithSecrets {
    pub account: CloudAccount,
    pub secrets: AccountCredentials,
}

impl AccountWithSecrets {
    /// Looks up a secret, such as `AZURE_CLIENT_ID`. An account that stores no secrets at all uses
    /// the server's environment variables instead.
    pub fn secret(&self, name: &str) -> Option<String> {
        if self.secrets.is_empty() {
            std::env::var(name).ok()
        } else {
            self.secrets.get(name).cloned()
        }
    }

    /// The Azure subscription or the Google project that the account stands for.
    pub fn scope(&self) -> Result<&str> {
        let scope = self.account.scope.as_deref();
        scope.context("the account names no subscription or project")
    }
}
