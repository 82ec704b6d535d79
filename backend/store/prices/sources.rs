//! The sources of prices.

use serde_json::{Value, json};
use sqlx::types::Json;
use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{self, PriceSourceId};
use crate::domain::prices::price::Price;
use crate::domain::prices::usability::UnusableRows;
use crate::domain::prices::view::{PriceOverlap, PriceSource};
use crate::store::prices::changes;

/// Adds prices to a source, and notes the change. Needs a transaction.
pub async fn add(conn: &mut PgConnection, source: PriceSourceId, prices: &[Price]) -> Result<()> {
    let row = |price: &Price| {
        let mut row = json!(price);
        row["key"] = price.key().into();
        row
    };
    let mut first = None;
    for chunk in prices.chunks(5_000) {
        let inserted = sqlx::query_scalar!(
            "WITH added AS (
                 INSERT INTO prices (source_id, kind, cloud, region, zone, component, instance_type, key, os, capacity_type, rate, unit,
                                     currency, monthly_cap, estimate, valid_from, valid_to)
                 SELECT $1, kind, cloud, region, zone, component, instance_type, key, os, capacity_type, rate, unit,
                        currency, monthly_cap, estimate, valid_from, valid_to
                 FROM jsonb_populate_recordset(NULL::prices, $2) RETURNING id
             )
             SELECT min(id) FROM added",
            source.0,
            Value::from_iter(chunk.iter().map(row)),
        );
        first = first.or(inserted.fetch_one(&mut *conn).await?);
    }
    let Some(first) = first else { return Ok(()) };
    sqlx::query!(
        "UPDATE price_sources SET prices = prices + $2 WHERE id = $1",
        source.0,
        prices.len() as i64
    )
    .execute(&mut *conn)
    .await?;
    changes::of_prices(conn, source, first).await
}

/// Newest first.
pub async fn sources(conn: &mut PgConnection) -> Result<Vec<PriceSource>> {
    let rows = sqlx::query!(
        r#"SELECT id AS "id: PriceSourceId", name, imported_by, prices, ignored_columns, created_at,
                  unusable_rows AS "unusable_rows: Json<UnusableRows>",
                  (SELECT json_agg(json_build_object('id', later.id, 'name', later.name, 'prices', r.prices) ORDER BY later.id)
                   FROM price_replacements r JOIN price_sources later ON later.id = r.later_id
                   WHERE r.earlier_id = s.id) AS "replaced_by: Json<Vec<PriceOverlap>>"
           FROM price_sources s ORDER BY id DESC"#
    );
    let mut sources = Vec::new();
    for row in rows.fetch_all(conn).await? {
        sources.push(PriceSource {
            id: row.id,
            name: row.name,
            imported_by: row.imported_by,
            prices: row.prices,
            ignored_columns: row.ignored_columns,
            unusable_rows: row.unusable_rows.map(|rows| rows.0),
            replaced_by: row.replaced_by.map(|later| later.0).unwrap_or_default(),
            created_at: row.created_at,
        });
    }
    Ok(sources)
}

/// A source that prices are about to be added to.
pub struct OpenSource {
    pub id: PriceSourceId,
    /// How many it has so far.
    pub prices: i64,
}

/// Adds an import. With no importer it is a feed, of which there is one for each name; its row stays locked.
pub async fn add_source(
    conn: &mut PgConnection,
    name: &str,
    imported_by: Option<&str>,
) -> Result<OpenSource> {
    sqlx::query_as!(
        OpenSource,
        "INSERT INTO price_sources (id, name, imported_by, created_at) VALUES ($1, $2, $3, date_trunc('second', now()))
         ON CONFLICT (name) WHERE imported_by IS NULL DO UPDATE SET name = excluded.name
         RETURNING id, prices",
        ids::fresh::<PriceSourceId>().0,
        name,
        imported_by,
    )
    .fetch_one(conn)
    .await
}

pub async fn delete_source(conn: &mut PgConnection, id: PriceSourceId) -> Result<()> {
    changes::of_prices(conn, id, 0).await?;
    sqlx::query!("DELETE FROM price_sources WHERE id = $1", id.0)
        .execute(conn)
        .await
        .map(drop)
}
