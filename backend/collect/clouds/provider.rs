//! What all clouds' clients share: where they are, and the interfaces for prices and inventories.

use std::collections::HashSet;

use anyhow::{Context, Result};
use chrono::TimeDelta;
use url::Url;

use crate::collect::fetch::Fetcher;
use crate::domain::accounts::account::CloudAccount;
use crate::domain::accounts::credentials::AccountCredentials;
use crate::domain::accounts::instance::Instance;
use crate::domain::accounts::inventory::{Feature, Gap};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::Time;
use crate::domain::prices::instance_type::type_key;
use crate::domain::prices::list::PriceList;
use crate::domain::prices::shape::Market;

/// The base URLs that may be contacted. `None` is one that may not.
#[derive(Clone, Debug, Default)]
pub struct Endpoints {
    pub aws_feed: Option<Url>,
    pub aws_list: Option<Url>,
    pub aws_china_list: Option<Url>,
    pub aws_spot_feed: Option<Url>,
    /// Stands in for every service and region. Without it AWS's own are used, if `is_online`.
    pub aws: Option<Url>,
    pub azure_prices: Option<Url>,
    pub azure: Option<Url>,
    pub azure_login: Option<Url>,
    pub gcp_billing: Option<Url>,
    pub gcp_compute: Option<Url>,
    pub gcp_container: Option<Url>,
    pub digitalocean: Option<Url>,
    pub is_online: bool,
}

/// The way out to the clouds.
#[derive(Clone)]
pub struct CloudHttp {
    pub fetcher: Fetcher,
    pub endpoints: Endpoints,
}

/// An account with its stored secrets.
#[derive(Clone)]
pub struct AccountWithSecrets {
    pub account: CloudAccount,
    pub secrets: AccountCredentials,
}

impl AccountWithSecrets {
    /// A stored secret. An account that has none gets the server's environment.
    pub fn secret(&self, name: &str) -> Option<String> {
        if self.secrets.is_empty() {
            std::env::var(name).ok()
        } else {
            self.secrets.get(name).cloned()
        }
    }

    pub fn scope(&self) -> Result<&str> {
        self.account
            .scope
            .as_deref()
            .context("the account names no subscription or project")
    }
}

pub fn endpoint<'a>(url: &'a Option<Url>, flag: &str) -> Result<&'a Url> {
    url.as_ref()
        .with_context(|| format!("nodeledger runs with --offline, and {flag} is not set"))
}

/// A source of list prices.
pub trait PriceFeed {
    /// Of its jobs.
    const NAME: &str;
    /// What cost lines call it.
    const SOURCE: &str;
    const CLOUD: Cloud;
    const INTERVAL: TimeDelta = TimeDelta::hours(24);
    const NEEDS_ACCOUNT: bool = false;

    /// The job that fetches a market's prices, if this feed has them. Its key starts with the region.
    fn key(market: &Market, endpoints: &Endpoints) -> Option<String>;

    fn fetch(order: &PriceRequest) -> impl Future<Output = Result<PriceList>> + Send;
}

/// What a feed is asked for.
pub struct PriceRequest<'a> {
    pub web: &'a CloudHttp,
    pub region: &'a str,
    /// The rest of the job's key.
    pub list: &'a str,
    pub login: Option<AccountWithSecrets>,
    pub now: Time,
}

impl PriceRequest<'_> {
    pub fn login(&self) -> Result<&AccountWithSecrets> {
        self.login.as_ref().context("it needs a cloud account")
    }
}

/// What an inventory is asked for.
pub struct InventoryRequest<'a> {
    pub web: &'a CloudHttp,
    pub login: &'a AccountWithSecrets,
    /// Empty for a cloud that is listed whole.
    pub region: &'a str,
    /// The keys of the instance types whose facts need not be fetched.
    pub known_types: &'a HashSet<String>,
    pub activities_since: Time,
}

impl InventoryRequest<'_> {
    pub fn lacks_type_of(&self, instance: &Instance) -> bool {
        !self
            .known_types
            .contains(&type_key(&instance.instance_type))
    }
}

/// A list that an inventory can do without.
pub struct Optional {
    pub feature: Feature,
    /// What it gives, as the plural subject of a sentence.
    pub what: &'static str,
    /// The permission to grant.
    pub needs: &'static str,
}

impl Optional {
    /// The list, if it could be read. If not, a gap says so once.
    pub fn take<List>(&self, listed: Result<List>, gaps: &mut Vec<Gap>) -> Option<List> {
        let error = match listed {
            Ok(list) => return Some(list),
            Err(error) => error,
        };
        if !gaps.iter().any(|gap| gap.sentence.starts_with(self.what)) {
            let sentence = format!(
                "{} could not be read. They need {}. The error was: {error:#}",
                self.what, self.needs
            );
            gaps.push(Gap {
                feature: self.feature,
                sentence,
            });
        }
        None
    }
}
