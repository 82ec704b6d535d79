//! Fetching the clouds' list prices for the markets in which nodes have run.

use anyhow::Context;
use chrono::TimeDelta;

use super::{App, Result, jobs::JobKind};
use crate::{
    collect::aws,
    domain::{
        classify::Cloud,
        price::{Market, PriceFilter},
        time,
    },
    store,
};

pub const AWS: JobKind = JobKind {
    name: "aws-prices",
    interval: TimeDelta::hours(24),
    keys: |app| Box::pin(markets(app)),
    run: |app, key| Box::pin(refresh(app, key)),
};

async fn markets(app: &App) -> Result<Vec<String>> {
    let markets = store::prices::markets(&mut *app.conn().await?).await?;
    let served = markets.iter().filter(|market| market.cloud == Cloud::Aws && app.config.aws.serves(market));
    Ok(served.map(|market| format!("{}/{}", market.region, market.os)).collect())
}

async fn refresh(app: &App, key: &str) -> Result<String> {
    let (region, os) = key.rsplit_once('/').context("the job names no market")?;
    let market = Market { cloud: Cloud::Aws, region: region.to_owned(), os: os.to_owned() };
    let list = aws::list_prices(&app.fetcher, &app.config.aws, &market).await?;

    let mut tx = app.db.begin().await?;
    let source = store::prices::add_source(&mut tx, "AWS price list", None).await?;
    let filter = PriceFilter { source: Some(source.id), region: Some(market.region), ..PriceFilter::default() };
    let stored = store::prices::list(&mut tx, &filter, None, None).await?;
    store::instance_types::upsert(&mut tx, &list.instance_types()).await?;
    store::prices::add(&mut tx, source.id, &list.changes(&stored, time::now())).await?;
    tx.commit().await?;
    app.await_repricing().await;
    Ok(list.summary())
}
