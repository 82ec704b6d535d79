//! The job that fetches the zonal spot prices of the types that run in each AWS region.

use anyhow::anyhow;
use chrono::TimeDelta;
use futures::future::BoxFuture;

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::spot_history::spot_history;
use crate::domain::accounts::account::CloudAccount;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time;
use crate::domain::prices::shape::Market;
use crate::service::accounts::logins::CloudLogins;
use crate::service::costs::upkeep::LedgerUpkeep;
use crate::service::prices::attempts::Attempts;
use crate::service::prices::fetched::store_price_list;
use crate::service::runtime::job_runner::{self, JobKind, SIDE_BY_SIDE};
use crate::service::shared::error::Result;
use crate::store;
use crate::store::Db;
use crate::store::prices::spot_history as progress;

pub const SPOT_HISTORY_JOB: &str = "aws-spot-history";
/// What cost lines call these prices.
const SOURCE: &str = "AWS spot price history";
/// AWS keeps no older prices than this.
const KEPT_BY_AWS: TimeDelta = TimeDelta::days(90);

pub struct SpotHistoryJob {
    pub db: Db,
    pub logins: CloudLogins,
    pub upkeep: LedgerUpkeep,
}

impl JobKind for SpotHistoryJob {
    fn name(&self) -> &'static str {
        SPOT_HISTORY_JOB
    }

    fn interval(&self) -> TimeDelta {
        TimeDelta::minutes(15)
    }

    fn at_once(&self) -> usize {
        SIDE_BY_SIDE
    }

    fn keys(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(self.wanted_regions())
    }

    fn run<'a>(&'a self, region: &'a str) -> BoxFuture<'a, Result<String>> {
        Box::pin(self.refresh(region))
    }
}

impl SpotHistoryJob {
    /// The regions that have had spot nodes, and that an account can read.
    async fn wanted_regions(&self) -> Result<Vec<String>> {
        let mut conn = self.db.acquire().await?;
        let accounts = store::accounts::list(&mut conn).await?;
        let mut regions = Vec::new();
        for market in store::prices::markets(&mut conn).await? {
            let has_account = accounts
                .iter()
                .any(|account| account.serves(Cloud::Aws, &market.region));
            if market.cloud == Cloud::Aws && market.list == Market::SPOT && has_account {
                regions.push(market.region);
            }
        }
        Ok(regions)
    }

    async fn refresh(&self, region: &str) -> Result<String> {
        let mut attempts = Attempts::begin(&self.db, Cloud::Aws, region).await?;
        while let Some(account) = attempts.next_account() {
            match self.fetch_as(&account, region).await {
                Ok(summary) => {
                    job_runner::set_warnings(&self.db, self.name(), region, &attempts.failures)
                        .await?;
                    return Ok(summary);
                }
                Err(error) => attempts.note_failure(&account, &error),
            }
        }
        Err(attempts.into_error())
    }

    /// Stores whatever could be fetched, even if it then fails. That leaves less for the next
    /// account.
    async fn fetch_as(&self, account: &CloudAccount, region: &str) -> Result<String> {
        let now = time::now();
        let mut conn = self.db.acquire().await?;
        let wanted = progress::wanted(&mut conn, SOURCE, region, now - KEPT_BY_AWS).await?;
        drop(conn);

        let login = self.logins.with_secrets(account).await?;
        let client = Client::new(&self.logins.http, &login, region).await?;
        let fetched = spot_history(&client, &wanted, now).await;

        if !fetched.whole_types.is_empty() {
            let source = store_price_list(&self.db, SOURCE, Cloud::Aws, &fetched.prices).await?;
            self.upkeep.await_repricing().await;
            let mut conn = self.db.acquire().await?;
            progress::mark(&mut conn, source, region, &fetched.whole_types, now).await?;
        }

        if let Some(error) = fetched.failure {
            let all = wanted.len();
            let missing = all - fetched.whole_types.len();
            return Err(anyhow!("{missing} of {all} types were not fetched: {error:#}").into());
        }
        Ok(fetched.prices.summary())
    }
}
