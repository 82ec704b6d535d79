//! Fetching the zonal spot prices of the types that run in each AWS region.

use anyhow::anyhow;
use chrono::TimeDelta;

use crate::collect::clouds::aws::client::Client;
use crate::collect::clouds::aws::spot_history::{self, SpotHistory};
use crate::domain::accounts::account::CloudAccount;
use crate::domain::accounts::inventory::WantedHistory;
use crate::domain::base::cloud::Cloud;
use crate::domain::base::time::{self, Time};
use crate::domain::prices::shape::Market;
use crate::service::app::App;
use crate::service::runtime::jobs::JobKind;
use crate::service::shared::error::Result;
use crate::store;

const NAME: &str = "aws-spot-history";
/// What cost lines call it.
const SOURCE: &str = "AWS spot price history";
/// AWS keeps no more than this.
const KEPT: TimeDelta = TimeDelta::days(90);

pub const JOB: JobKind = JobKind {
    name: NAME,
    interval: TimeDelta::minutes(15),
    keys: |app| Box::pin(app.spot_regions()),
    run: |app, region| Box::pin(app.refresh_spot_history(region)),
};

impl App {
    /// Those that have had spot nodes, and that an account can read.
    async fn spot_regions(&self) -> Result<Vec<String>> {
        let accounts = self.accounts().await?;
        let markets = store::prices::markets(&mut *self.conn().await?).await?;
        let mut regions = Vec::new();
        for market in markets {
            let is_readable = accounts
                .iter()
                .any(|account| account.serves(Cloud::Aws, &market.region));
            if market.cloud == Cloud::Aws && market.list == Market::SPOT && is_readable {
                regions.push(market.region);
            }
        }
        Ok(regions)
    }

    async fn refresh_spot_history(&self, region: &str) -> Result<String> {
        let mut attempts = self.attempts(Cloud::Aws, region).await?;
        while let Some(account) = attempts.next_account() {
            // An account that failed part of the way has left less for the next one.
            let now = time::now();
            let wanted = store::prices::spot_history::wanted(
                &mut *self.conn().await?,
                SOURCE,
                region,
                now - KEPT,
            )
            .await?;
            match self
                .fetch_spot_history(&account, region, &wanted, now)
                .await
            {
                Ok(summary) => {
                    self.warn(NAME, region, &attempts.failures).await?;
                    return Ok(summary);
                }
                Err(error) => attempts.note(&account, error),
            }
        }
        Err(attempts.into_error())
    }

    /// Stores whatever could be fetched, even if it then fails for the rest.
    async fn fetch_spot_history(
        &self,
        account: &CloudAccount,
        region: &str,
        wanted: &[WantedHistory],
        now: Time,
    ) -> Result<String> {
        let client = Client::new(&self.web, &self.login(account).await?, region).await?;
        let SpotHistory {
            prices,
            whole_types,
            failure,
        } = spot_history::spot_history(&client, wanted, now).await;
        if !whole_types.is_empty() {
            let source = self.store_price_list(SOURCE, Cloud::Aws, &prices).await?;
            store::prices::spot_history::mark(
                &mut *self.conn().await?,
                source,
                region,
                &whole_types,
                now,
            )
            .await?;
        }
        match failure {
            Some(error) => {
                let missing = wanted.len() - whole_types.len();
                Err(anyhow!(
                    "{missing} of {} types were not fetched: {error:#}",
                    wanted.len()
                )
                .into())
            }
            None => Ok(prices.summary()),
        }
    }
}
