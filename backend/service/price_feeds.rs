//! Fetching the clouds' list prices for the markets in which nodes have run.

use std::collections::BTreeSet;

use anyhow::anyhow;
use chrono::TimeDelta;

use super::{App, Result, jobs::JobKind};
use crate::{
    collect::cloud::{Feed, Order},
    domain::{inventory::CloudAccount, time},
    store,
};

/// AWS keeps no more spot history than this.
const SPOT_HISTORY: TimeDelta = TimeDelta::days(90);

pub const fn job<F: Feed + 'static>() -> JobKind {
    JobKind {
        name: F::NAME,
        interval: F::INTERVAL,
        keys: |app| Box::pin(keys::<F>(app)),
        run: |app, key| Box::pin(refresh::<F>(app, key)),
    }
}

fn account_for<'a, F: Feed>(accounts: &'a [CloudAccount], region: &str) -> Option<&'a CloudAccount> {
    accounts.iter().find(|account| account.cloud == F::CLOUD && account.covers(region))
}

async fn keys<F: Feed>(app: &App) -> Result<Vec<String>> {
    let mut conn = app.conn().await?;
    let accounts = if F::NEEDS_ACCOUNT { store::accounts::list(&mut conn).await? } else { Vec::new() };
    let mut markets = store::prices::markets(&mut conn).await?;
    markets.retain(|market| {
        market.cloud == F::CLOUD && (!F::NEEDS_ACCOUNT || account_for::<F>(&accounts, &market.region).is_some())
    });
    Ok(Vec::from_iter(BTreeSet::from_iter(markets.iter().filter_map(|market| F::key(market, &app.web.endpoints)))))
}

async fn refresh<F: Feed>(app: &App, key: &str) -> Result<String> {
    let ((region, list), now) = (key.split_once('/').unwrap_or((key, "")), time::now());
    let mut order = Order { web: &app.web, region, list, login: None, spot_types: Vec::new(), now };
    if let Some(account) = account_for::<F>(&app.accounts().await?, region).filter(|_| F::NEEDS_ACCOUNT) {
        order.login = Some(app.login(account).await?);
        order.spot_types =
            store::spot_history::spot_types(&mut *app.conn().await?, F::SOURCE, region, now - SPOT_HISTORY).await?;
    }
    let list = F::fetch(&order).await?;
    if list.is_faulty() {
        return Err(anyhow!("the list has no usable price: {}", list.summary()).into());
    }

    let mut tx = app.db.begin().await?;
    let source = store::prices::add_source(&mut tx, F::SOURCE, None).await?;
    let stored = store::prices::latest(&mut tx, Some(F::CLOUD), &list.regions(), Some(source.id)).await?;
    store::prices::add(&mut tx, source.id, &list.changes(&stored, time::now())).await?;
    tx.commit().await?;
    app.store_instance_types(&list.instance_types()).await?;
    app.await_repricing().await;
    Ok(list.summary())
}
