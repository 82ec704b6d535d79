//! Reading prices. Each search finds only ids, and one statement then loads the prices.

use std::collections::BTreeSet;

use sqlx::{PgConnection, Result};

use crate::domain::base::cloud::Cloud;
use crate::domain::base::ids::PriceSourceId;
use crate::domain::base::time::Time;
use crate::domain::prices::instance_type::type_key;
use crate::domain::prices::price::{Price, SourcedPrice};
use crate::domain::prices::shape::{Market, Shape};
use crate::domain::prices::view::PriceFilter;
use crate::store::prices::pool_regions;

/// The prices of these keys that could fit these shapes. Those that a later price had replaced by
/// `since` are left out.
pub async fn of_markets(
    conn: &mut PgConnection,
    keys: &[String],
    shapes: &[&Shape],
    since: Time,
) -> Result<Vec<SourcedPrice>> {
    let mut regions = BTreeSet::new();
    let mut zones = BTreeSet::new();
    for shape in shapes {
        regions.extend(shape.price_regions());
        if let Some(zone) = &shape.zone {
            zones.insert(zone.to_lowercase());
        }
    }

    let ids = sqlx::query_file_scalar!(
        "backend/store/prices/sql/prices_of_markets.sql",
        keys,
        &Vec::from_iter(regions),
        &Vec::from_iter(zones),
        since,
    )
    .fetch_all(&mut *conn)
    .await?;
    load(conn, &ids).await
}

/// The latest price of each series in some regions. With a source, these are that source's prices.
/// Without one, they are each source's prices that hold now.
pub async fn latest(
    conn: &mut PgConnection,
    cloud: Cloud,
    regions: &[String],
    source: Option<PriceSourceId>,
) -> Result<Vec<SourcedPrice>> {
    let ids = sqlx::query_file_scalar!(
        "backend/store/prices/sql/latest_prices.sql",
        cloud.as_str(),
        regions,
        source.map(|id| id.0),
    )
    .fetch_all(&mut *conn)
    .await?;
    load(conn, &ids).await
}

/// A page of the prices that a filter matches, in the order in which they were stored.
pub async fn list(
    conn: &mut PgConnection,
    filter: &PriceFilter,
    after: Option<i64>,
    rows: i64,
) -> Result<Vec<SourcedPrice>> {
    // The key of a component's price has the component before a colon, as in `core:n2`.
    let ids = sqlx::query_scalar!(
        "SELECT id FROM prices
         WHERE ($1::text IS NULL OR key = $1 OR key LIKE '%:' || $1)
           AND ($2::text IS NULL OR cloud = $2)
           AND ($3::text IS NULL OR region = $3)
           AND ($4::uuid IS NULL OR source_id = $4)
           AND ($5::bigint IS NULL OR id > $5)
         ORDER BY id
         LIMIT $6",
        filter.instance_type.as_deref().map(type_key),
        filter.cloud,
        filter.region,
        filter.source.map(|id| id.0),
        after,
        rows,
    )
    .fetch_all(&mut *conn)
    .await?;
    load(conn, &ids).await
}

/// The prices with these ids, in the order in which they were stored.
async fn load(conn: &mut PgConnection, ids: &[i64]) -> Result<Vec<SourcedPrice>> {
    let rows = sqlx::query!(
        r#"SELECT p.*, s.name AS source, s.imported_by IS NOT NULL AS "is_imported!"
           FROM prices p
           JOIN price_sources s ON s.id = p.source_id
           WHERE p.id = ANY($1)
           ORDER BY p.id"#,
        ids
    )
    .fetch_all(conn)
    .await?;

    let mut prices = Vec::new();
    for row in rows {
        let price = Price {
            kind: row.kind,
            cloud: row.cloud,
            region: row.region,
            zone: row.zone,
            component: row.component,
            item: row.instance_type,
            os: row.os,
            capacity_type: row.capacity_type,
            rate: row.rate,
            unit: row.unit,
            currency: row.currency,
            monthly_cap: row.monthly_cap,
            estimate: row.estimate,
            valid_from: row.valid_from,
            valid_to: row.valid_to,
        };
        prices.push(SourcedPrice {
            id: row.id,
            source: row.source,
            is_imported: row.is_imported,
            price,
        });
    }
    Ok(prices)
}

/// The price lists that the fleet needs, each in one region of one cloud: those of the nodes that
/// have run, and those of the nodes that a Karpenter pool could launch.
pub async fn markets(conn: &mut PgConnection) -> Result<Vec<Market>> {
    let of_nodes = sqlx::query_as!(Market, "SELECT cloud, region, list FROM markets")
        .fetch_all(&mut *conn)
        .await?;

    let mut markets = BTreeSet::from_iter(of_nodes);
    for place in pool_regions::all(conn).await? {
        markets.extend(Market::of_pools(place.cloud, &place.region));
    }
    Ok(Vec::from_iter(markets))
}
