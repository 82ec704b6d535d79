//! Prices and their sources.

use sqlx::types::Json;

use super::{Conn, Result};
use crate::domain::{
    classify::Cloud,
    ids::{self, PriceSourceId},
    price::{Market, Price, PriceFilter, PriceSource, SourcedPrice, type_key},
};

/// Keeps prices from changing until the transaction ends, so no node is priced from a table that is being
/// replaced and then missed by the repricing. Take it before any node's row.
pub async fn hold_still(conn: &mut Conn) -> Result<()> {
    sqlx::query!("SELECT FROM pg_advisory_xact_lock_shared(hashtext('nodeledger prices'), 0)")
        .execute(conn)
        .await
        .map(drop)
}

/// Queues the nodes that a source's prices, from the id `first` on, may bear on.
async fn queue_nodes(conn: &mut Conn, source: PriceSourceId, first: i64) -> Result<()> {
    sqlx::query!("SELECT FROM pg_advisory_xact_lock(hashtext('nodeledger prices'), 0)").execute(&mut *conn).await?;
    sqlx::query!(
        "INSERT INTO reprice_queue
         SELECT l.node_id, bool_or(l.ends_at IS NULL)
         FROM cost_lines l
         JOIN (SELECT type_key, min(valid_from) AS valid_from FROM prices WHERE source_id = $1 AND id >= $2 GROUP BY 1) p
             USING (type_key)
         WHERE l.ends_at IS NULL OR l.ends_at >= p.valid_from OR l.price_from IS NULL OR l.price_from > l.starts_at
         GROUP BY 1
         ON CONFLICT DO NOTHING",
        source.0,
        first,
    )
    .execute(conn)
    .await
    .map(drop)
}

pub async fn of_types(conn: &mut Conn, type_keys: &[String]) -> Result<Vec<SourcedPrice>> {
    select(conn, Some(type_keys), None, &PriceFilter::default(), None, None).await
}

/// The prices that hold now in a region.
pub async fn in_force(conn: &mut Conn, cloud: Cloud, region: &str) -> Result<Vec<SourcedPrice>> {
    let ids = sqlx::query_scalar!(
        "SELECT DISTINCT ON (type_key, kind, region, zone, os, capacity_type) id FROM prices
         WHERE cloud = $1 AND region IN (lower($2), '*') AND valid_from <= now() AND coalesce(valid_to > now(), true)
         ORDER BY type_key, kind, region, zone, os, capacity_type, valid_from DESC, id DESC",
        cloud.as_str(),
        region,
    );
    let ids = ids.fetch_all(&mut *conn).await?;
    select(conn, None, Some(&ids), &PriceFilter::default(), None, None).await
}

/// In the order in which they were stored.
pub async fn list(
    conn: &mut Conn,
    filter: &PriceFilter,
    after: Option<i64>,
    rows: Option<i64>,
) -> Result<Vec<SourcedPrice>> {
    let type_keys = filter.instance_type.as_deref().map(|name| vec![type_key(name)]);
    select(conn, type_keys.as_deref(), None, filter, after, rows).await
}

async fn select(
    conn: &mut Conn,
    type_keys: Option<&[String]>,
    ids: Option<&[i64]>,
    filter: &PriceFilter,
    after: Option<i64>,
    rows: Option<i64>,
) -> Result<Vec<SourcedPrice>> {
    let found = sqlx::query!(
        "SELECT p.id, s.name AS source, kind, cloud, region, zone, instance_type, os, capacity_type, rate, currency,
                valid_from, valid_to
         FROM prices p JOIN price_sources s ON s.id = p.source_id
         WHERE ($1::text[] IS NULL OR type_key = ANY($1)) AND ($2::text IS NULL OR cloud = $2)
           AND ($3::text IS NULL OR region = $3) AND ($4::uuid IS NULL OR source_id = $4)
           AND ($5::bigint IS NULL OR p.id > $5)
           AND ($7::bigint[] IS NULL OR p.id = ANY($7))
         ORDER BY p.id LIMIT $6",
        type_keys,
        filter.cloud,
        filter.region,
        filter.source.map(|id| id.0),
        after,
        rows,
        ids,
    );
    let prices = found.fetch_all(conn).await?.into_iter().map(|row| SourcedPrice {
        id: row.id,
        source: row.source,
        price: Price {
            kind: row.kind,
            cloud: row.cloud,
            region: row.region,
            zone: row.zone,
            instance_type: row.instance_type,
            os: row.os,
            capacity_type: row.capacity_type,
            price_per_hour: row.rate,
            currency: row.currency,
            valid_from: row.valid_from,
            valid_to: row.valid_to,
        },
    });
    Ok(prices.collect())
}

/// Adds prices to a source, and queues the nodes that they bear on. Commit soon after: collectors wait.
pub async fn add(conn: &mut Conn, source: PriceSourceId, prices: &[Price]) -> Result<()> {
    let mut first = None;
    for chunk in prices.chunks(5_000) {
        let type_keys: Vec<_> = chunk.iter().map(|price| type_key(&price.instance_type)).collect();
        let inserted = sqlx::query_scalar!(
            "WITH added AS (
                 INSERT INTO prices (source_id, kind, cloud, region, zone, instance_type, os, capacity_type, rate,
                                     currency, valid_from, valid_to, type_key)
                 SELECT $1, * FROM ROWS FROM (
                     jsonb_to_recordset($2) AS (kind text, cloud text, region text, zone text, instance_type text, os text,
                         capacity_type text, price_per_hour numeric, currency text, valid_from timestamptz, valid_to timestamptz),
                     unnest($3::text[])
                 )
                 RETURNING id
             )
             SELECT min(id) FROM added",
            source.0,
            Json(chunk) as _,
            &type_keys,
        );
        first = first.or(inserted.fetch_one(&mut *conn).await?);
    }
    let Some(first) = first else { return Ok(()) };
    sqlx::query!("UPDATE price_sources SET prices = prices + $2 WHERE id = $1", source.0, prices.len() as i64)
        .execute(&mut *conn)
        .await?;
    queue_nodes(conn, source, first).await
}

/// Newest first.
pub async fn sources(conn: &mut Conn) -> Result<Vec<PriceSource>> {
    sqlx::query_as!(PriceSource, "SELECT * FROM price_sources ORDER BY id DESC").fetch_all(conn).await
}

/// Adds an import. With no importer it is a feed, of which there is one for each name; its row stays locked.
pub async fn add_source(conn: &mut Conn, name: &str, imported_by: Option<&str>) -> Result<PriceSource> {
    sqlx::query_as!(
        PriceSource,
        "INSERT INTO price_sources (id, name, imported_by, created_at) VALUES ($1, $2, $3, date_trunc('second', now()))
         ON CONFLICT (name) WHERE imported_by IS NULL DO UPDATE SET name = excluded.name
         RETURNING *",
        ids::fresh::<PriceSourceId>().0,
        name,
        imported_by,
    )
    .fetch_one(conn)
    .await
}

pub async fn delete_source(conn: &mut Conn, id: PriceSourceId) -> Result<()> {
    queue_nodes(conn, id, 0).await?;
    sqlx::query!("DELETE FROM price_sources WHERE id = $1", id.0).execute(conn).await.map(drop)
}

pub async fn markets(conn: &mut Conn) -> Result<Vec<Market>> {
    sqlx::query_as!(Market, "SELECT cloud, region, os FROM markets ORDER BY 1, 2, 3").fetch_all(conn).await
}
