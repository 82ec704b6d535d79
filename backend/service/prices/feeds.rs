//! Fetching the clouds' list prices for the markets in which nodes have run.

use std::collections::BTreeSet;

use anyhow::anyhow;

use crate::collect::clouds::provider::{PriceFeed, PriceRequest};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::PriceSourceId;
use crate::domain::base::time;
use crate::domain::prices::list::PriceList;
use crate::service::app::App;
use crate::service::runtime::jobs::JobKind;
use crate::service::shared::error::Result;
use crate::store;

pub const fn job<F: PriceFeed + 'static>() -> JobKind {
    JobKind {
        name: F::NAME,
        interval: F::INTERVAL,
        keys: |app| Box::pin(keys::<F>(app)),
        run: |app, key| Box::pin(refresh::<F>(app, key)),
    }
}

async fn keys<F: PriceFeed>(app: &App) -> Result<Vec<String>> {
    let mut conn = app.conn().await?;
    let accounts = if F::NEEDS_ACCOUNT {
        store::accounts::list(&mut conn).await?
    } else {
        Vec::new()
    };
    let mut markets = store::prices::markets(&mut conn).await?;
    markets.retain(|market| {
        let is_readable = !F::NEEDS_ACCOUNT
            || accounts
                .iter()
                .any(|account| account.serves(F::CLOUD, &market.region));
        market.cloud == F::CLOUD && is_readable
    });
    Ok(Vec::from_iter(BTreeSet::from_iter(
        markets
            .iter()
            .filter_map(|market| F::key(market, &app.web.endpoints)),
    )))
}

async fn refresh<F: PriceFeed>(app: &App, key: &str) -> Result<String> {
    let (region, list) = key.split_once('/').unwrap_or((key, ""));
    let order = PriceRequest {
        web: &app.web,
        region,
        list,
        login: None,
        now: time::now(),
    };
    let prices = if F::NEEDS_ACCOUNT {
        fetch_with_account::<F>(app, key, order).await?
    } else {
        F::fetch(&order).await?
    };
    app.store_price_list(F::SOURCE, F::CLOUD, &prices).await?;
    Ok(prices.summary())
}

async fn fetch_with_account<F: PriceFeed>(
    app: &App,
    key: &str,
    mut order: PriceRequest<'_>,
) -> Result<PriceList> {
    let mut attempts = app.attempts(F::CLOUD, order.region).await?;
    while let Some(account) = attempts.next_account() {
        let attempt = async {
            order.login = Some(app.login(&account).await?);
            Ok(F::fetch(&order).await?)
        };
        match attempt.await {
            Ok(prices) => {
                app.warn(F::NAME, key, &attempts.failures).await?;
                return Ok(prices);
            }
            Err(error) => attempts.note(&account, error),
        }
    }
    Err(attempts.into_error())
}

impl App {
    /// Stores what a feed's list changes, and returns the feed's source.
    pub async fn store_price_list(
        &self,
        feed: &str,
        cloud: Cloud,
        list: &PriceList,
    ) -> Result<PriceSourceId> {
        if list.is_faulty() {
            return Err(anyhow!("the list has no usable price: {}", list.summary()).into());
        }
        let mut tx = self.db.begin().await?;
        let source = store::prices::add_source(&mut tx, feed, None).await?;
        let stored =
            store::prices::latest(&mut tx, Some(cloud), &list.regions(), Some(source.id)).await?;
        store::prices::add(&mut tx, source.id, &list.changes(&stored, time::now())).await?;
        tx.commit().await?;
        self.store_instance_types(&list.instance_types()).await?;
        self.await_repricing().await;
        Ok(source.id)
    }
}
