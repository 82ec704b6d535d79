//! The jobs that fetch the clouds' list prices, for the markets in which nodes have run or a pool
//! could launch.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use futures::future::BoxFuture;

use crate::collect::clouds;
use crate::collect::clouds::provider::{PriceFeed, PriceRequest};
use crate::domain::accounts::account::CloudAccount;
use crate::domain::base::job::Job;
use crate::domain::base::time;
use crate::domain::prices::list::PriceList;
use crate::service::accounts::logins::CloudLogins;
use crate::service::costs::upkeep::LedgerUpkeep;
use crate::service::prices::attempts::Attempts;
use crate::service::prices::fetched::store_price_list;
use crate::service::prices::spot_history::SPOT_HISTORY_JOB;
use crate::service::runtime::job_runner::{self, JobKind};
use crate::service::shared::error::Result;
use crate::store;
use crate::store::Db;

/// The job of one price feed.
pub struct PriceFeedJob {
    pub feed: &'static dyn PriceFeed,
    pub db: Db,
    pub logins: CloudLogins,
    pub upkeep: LedgerUpkeep,
}

/// Whether a job fetches prices.
pub fn is_price_feed(job: &Job) -> bool {
    job.kind == SPOT_HISTORY_JOB || clouds::price_feeds().any(|feed| feed.name() == job.kind)
}

impl JobKind for PriceFeedJob {
    fn name(&self) -> &'static str {
        self.feed.name()
    }

    fn interval(&self) -> TimeDelta {
        self.feed.interval()
    }

    fn keys(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(self.wanted_lists())
    }

    fn run<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<String>> {
        Box::pin(self.refresh(key))
    }
}

impl PriceFeedJob {
    /// The keys of the feed's lists that nodes need, and that can be fetched.
    async fn wanted_lists(&self) -> Result<Vec<String>> {
        let cloud = self.feed.cloud();
        let needs_account = self.feed.needs_account();

        let mut conn = self.db.acquire().await?;
        let mut accounts = Vec::new();
        if needs_account {
            accounts = store::accounts::list(&mut conn).await?;
        }

        let mut keys = BTreeSet::new();
        for market in store::prices::markets(&mut conn).await? {
            let has_account = accounts
                .iter()
                .any(|account| account.serves(cloud, &market.region));
            if market.cloud == cloud && (has_account || !needs_account) {
                keys.extend(self.feed.key(&market, &self.logins.http.endpoints));
            }
        }
        Ok(keys.into_iter().collect())
    }

    async fn refresh(&self, key: &str) -> Result<String> {
        let request = PriceRequest::of_key(&self.logins.http, key, time::now());
        let prices = if self.feed.needs_account() {
            self.fetch_with_any_account(key, request).await?
        } else {
            self.feed.fetch(&request).await?
        };

        store_price_list(&self.db, self.feed.source(), self.feed.cloud(), &prices).await?;
        self.upkeep.await_repricing().await;
        Ok(prices.summary())
    }

    async fn fetch_with_any_account(
        &self,
        key: &str,
        mut request: PriceRequest<'_>,
    ) -> Result<PriceList> {
        let mut attempts = Attempts::begin(&self.db, self.feed.cloud(), request.region).await?;
        while let Some(account) = attempts.next_account() {
            match self.fetch_as(&account, &mut request).await {
                Ok(prices) => {
                    job_runner::set_warnings(&self.db, self.name(), key, &attempts.failures)
                        .await?;
                    return Ok(prices);
                }
                Err(error) => attempts.note_failure(&account, &error),
            }
        }
        Err(attempts.into_error())
    }

    async fn fetch_as(
        &self,
        account: &CloudAccount,
        request: &mut PriceRequest<'_>,
    ) -> Result<PriceList> {
        request.account = Some(self.logins.with_secrets(account).await?);
        Ok(self.feed.fetch(request).await?)
    }
}
