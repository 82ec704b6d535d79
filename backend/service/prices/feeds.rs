//! Fetching the clouds' list prices for the markets in which nodes have run.

use std::collections::BTreeSet;

use anyhow::anyhow;

use crate::collect::clouds;
use crate::collect::clouds::provider::{PriceFeed, PriceRequest};
use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::PriceSourceId;
use crate::domain::base::time;
use crate::domain::prices::list::PriceList;
use crate::service::app::App;
use crate::service::runtime::jobs::JobKind;
use crate::service::shared::error::Result;
use crate::store;

pub fn job<const N: usize>() -> JobKind {
    JobKind {
        name: feed(N).name(),
        interval: feed(N).interval(),
        keys: |app| Box::pin(keys(feed(N), app)),
        run: |app, key| Box::pin(refresh(feed(N), app, key)),
    }
}

fn feed(index: usize) -> &'static dyn PriceFeed {
    clouds::price_feeds().nth(index).expect("the feed exists")
}

async fn keys(feed: &dyn PriceFeed, app: &App) -> Result<Vec<String>> {
    let mut conn = app.conn().await?;
    let accounts = if feed.needs_account() {
        store::accounts::list(&mut conn).await?
    } else {
        Vec::new()
    };
    let mut markets = store::prices::markets(&mut conn).await?;
    markets.retain(|market| {
        let is_readable = !feed.needs_account()
            || accounts
                .iter()
                .any(|account| account.serves(feed.cloud(), &market.region));
        market.cloud == feed.cloud() && is_readable
    });
    Ok(Vec::from_iter(BTreeSet::from_iter(
        markets
            .iter()
            .filter_map(|market| feed.key(market, &app.web.endpoints)),
    )))
}

async fn refresh(feed: &dyn PriceFeed, app: &App, key: &str) -> Result<String> {
    let (region, list) = key.split_once('/').unwrap_or((key, ""));
    let order = PriceRequest {
        http: &app.web,
        region,
        list,
        account: None,
        now: time::now(),
    };
    let prices = if feed.needs_account() {
        fetch_with_account(feed, app, key, order).await?
    } else {
        feed.fetch(&order).await?
    };
    app.store_price_list(feed.source(), feed.cloud(), &prices)
        .await?;
    Ok(prices.summary())
}

async fn fetch_with_account(
    feed: &dyn PriceFeed,
    app: &App,
    key: &str,
    mut order: PriceRequest<'_>,
) -> Result<PriceList> {
    let mut attempts = app.attempts(feed.cloud(), order.region).await?;
    while let Some(account) = attempts.next_account() {
        let attempt = async {
            order.account = Some(app.login(&account).await?);
            Ok(feed.fetch(&order).await?)
        };
        match attempt.await {
            Ok(prices) => {
                app.warn(feed.name(), key, &attempts.failures).await?;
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
