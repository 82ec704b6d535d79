//! Storing the sources of prices, which are feeds and imported files, and adding prices to them.

use rust_decimal::Decimal;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{self, PriceSourceId};
use crate::domain::base::money::Money;
use crate::domain::base::time::Time;
use crate::domain::prices::price::Price;
use crate::domain::prices::usability::UnusableRows;
use crate::domain::prices::view::{PriceOverlap, PriceSource};
use crate::store::postgres::columns::column;
use crate::store::prices::changes;

const PRICES_PER_STATEMENT: usize = 5_000;

/// All sources, newest first.
pub async fn sources(conn: &mut PgConnection) -> Result<Vec<PriceSource>> {
    let rows = sqlx::query_file!("backend/store/prices/sql/sources.sql")
        .fetch_all(conn)
        .await?;

    let mut sources = Vec::new();
    for row in rows {
        sources.push(PriceSource {
            id: row.id,
            name: row.name,
            imported_by: row.imported_by,
            prices: row.prices,
            ignored_columns: row.ignored_columns,
            unusable_rows: row.unusable_rows.map(|json| json.0),
            replaced_by: row.replaced_by.map(|json| json.0).unwrap_or_default(),
            created_at: row.created_at,
        });
    }
    Ok(sources)
}

/// A source that prices are about to be added to.
pub struct OpenSource {
    pub id: PriceSourceId,
    /// How many prices it has so far.
    pub prices: i64,
}

/// Adds a source. With an importer it is an import, and always a new one.
///
/// Without an importer it is a feed, of which there is one for each name. If that feed exists, it
/// is returned, and its row stays locked until the transaction ends.
pub async fn add_source(
    conn: &mut PgConnection,
    name: &str,
    imported_by: Option<&str>,
) -> Result<OpenSource> {
    // The update changes nothing. It is there to lock and return the row that exists.
    sqlx::query_as!(
        OpenSource,
        "INSERT INTO price_sources (id, name, imported_by, created_at)
         VALUES ($1, $2, $3, date_trunc('second', now()))
         ON CONFLICT (name) WHERE imported_by IS NULL DO UPDATE SET name = excluded.name
         RETURNING id, prices",
        ids::fresh::<PriceSourceId>().0,
        name,
        imported_by,
    )
    .fetch_one(conn)
    .await
}

/// Adds prices to a source, and notes the change. Needs a transaction.
pub async fn add(conn: &mut PgConnection, source: PriceSourceId, prices: &[Price]) -> Result<()> {
    let mut first_id = None;
    for chunk in prices.chunks(PRICES_PER_STATEMENT) {
        let first_of_chunk = insert_prices(conn, source, chunk).await?;
        first_id = first_id.or(first_of_chunk);
    }
    let Some(first_id) = first_id else {
        return Ok(());
    };

    sqlx::query!(
        "UPDATE price_sources SET prices = prices + $2 WHERE id = $1",
        source.0,
        prices.len() as i64
    )
    .execute(&mut *conn)
    .await?;
    changes::of_prices(conn, source, first_id).await
}

/// Inserts prices in one statement, and returns the lowest of their ids.
async fn insert_prices(
    conn: &mut PgConnection,
    source: PriceSourceId,
    prices: &[Price],
) -> Result<Option<i64>> {
    sqlx::query_file_scalar!(
        "backend/store/prices/sql/add_prices.sql",
        source.0,
        &column(prices, |price| price.kind.as_str()) as &[&str],
        &column(prices, |price| price.cloud.as_str()) as &[&str],
        &column(prices, |price| price.region.as_str()) as &[&str],
        &column(prices, |price| price.zone.as_deref()) as &[Option<&str>],
        &column(prices, |price| price.component.as_str()) as &[&str],
        &column(prices, |price| price.item.as_str()) as &[&str],
        &column(prices, Price::key),
        &column(prices, |price| price.os.as_str()) as &[&str],
        &column(prices, |price| price.capacity_type.as_str()) as &[&str],
        &column(prices, |price| price.rate.decimal()),
        &column(prices, |price| price.unit.as_str()) as &[&str],
        &column(prices, |price| price.currency.as_str()) as &[&str],
        &column(prices, |price| price.monthly_cap.map(Money::decimal)) as &[Option<Decimal>],
        &column(prices, |price| price.estimate),
        &column(prices, |price| price.valid_from),
        &column(prices, |price| price.valid_to) as &[Option<Time>],
    )
    .fetch_one(conn)
    .await
}

/// Deletes a source with all of its prices, and notes the change. Needs a transaction.
pub async fn delete_source(conn: &mut PgConnection, id: PriceSourceId) -> Result<()> {
    // The note is made from the prices, so it comes while they are still there.
    let below_every_id = 0;
    changes::of_prices(conn, id, below_every_id).await?;

    sqlx::query!("DELETE FROM price_sources WHERE id = $1", id.0)
        .execute(conn)
        .await?;
    Ok(())
}
