//! Prices and their sources.

use serde_json::{Value, json};

use super::{Conn, Result};
use crate::domain::{
    classify::Cloud,
    ids::{self, PriceSourceId},
    price::{Market, Price, PriceFilter, PriceSource, SourcedPrice, type_key},
    time::Time,
};

/// Keeps prices from changing until the transaction ends, so no node is priced from a table that is being
/// replaced and then missed by the repricing. Take it before any node's or ledger's row.
pub async fn hold_still(conn: &mut Conn) -> Result<()> {
    sqlx::query!("SELECT FROM pg_advisory_xact_lock_shared(hashtext('nodeledger prices'), 0)")
        .execute(conn)
        .await
        .map(drop)
}

/// Waits for everyone who [holds them still](hold_still), and keeps others out. Commit soon after: collectors wait.
pub(super) async fn change(conn: &mut Conn) -> Result<()> {
    sqlx::query!("SELECT FROM pg_advisory_xact_lock(hashtext('nodeledger prices'), 0)").execute(conn).await.map(drop)
}

/// Queues the nodes that a source's prices, from the id `first` on, may bear on.
async fn queue_nodes(conn: &mut Conn, source: PriceSourceId, first: i64) -> Result<()> {
    change(conn).await?;
    sqlx::query!(
        "WITH changed AS (SELECT array_agg(DISTINCT key) AS keys, min(valid_from) AS since FROM prices WHERE source_id = $1 AND id >= $2),
         fees AS (UPDATE ledgers SET fees_stale = true WHERE (SELECT keys FROM changed) && '{fee:eks, fee:eks-extended}')
         INSERT INTO reprice_queue SELECT node_id, bool_or(is_live) FROM cost_lines, changed
         WHERE price_keys && (SELECT keys FROM changed) AND node_id IS NOT NULL
           AND (ends_at IS NULL OR ends_at >= since OR price_from IS NULL OR price_from > starts_at AND price_from >= since
                OR saving IS NULL AND slice_ids[1] IN (SELECT id FROM slices WHERE attributes ->> 'capacity_type' IN ('spot', 'preemptible') AND attributes ->> 'kind' = 'compute'))
         GROUP BY 1 ON CONFLICT DO NOTHING",
        source.0,
        first,
    )
    .execute(conn)
    .await
    .map(drop)
}

/// The prices of these keys, but for those that a later one had replaced by `since`.
pub async fn of_keys(conn: &mut Conn, keys: &[String], since: Time) -> Result<Vec<SourcedPrice>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT id AS "id!" FROM prices WHERE key = ANY($1) AND (valid_from > $2 OR valid_to IS NOT NULL)
           UNION ALL (
               SELECT DISTINCT ON (key, cloud, region, zone, os, capacity_type, kind, estimate) id FROM prices
               WHERE key = ANY($1) AND valid_from <= $2 AND valid_to IS NULL
               ORDER BY key, cloud, region, zone, os, capacity_type, kind, estimate, valid_from DESC, id DESC)"#,
        keys,
        since,
    );
    let ids = ids.fetch_all(&mut *conn).await?;
    load(conn, &ids).await
}

/// The latest price of each series in some regions: of one source, or of all that hold now.
pub async fn latest(
    conn: &mut Conn,
    cloud: Option<Cloud>,
    regions: &[String],
    source: Option<PriceSourceId>,
) -> Result<Vec<SourcedPrice>> {
    let ids = sqlx::query_scalar!(
        "SELECT DISTINCT ON (key, region, zone, os, capacity_type, kind, estimate) id FROM prices
         WHERE ($1::text IS NULL OR cloud = $1) AND region = ANY($2)
           AND (source_id = $3 OR $3 IS NULL AND valid_from <= now() AND coalesce(valid_to > now(), true))
         ORDER BY key, region, zone, os, capacity_type, kind, estimate, valid_from DESC, id DESC",
        cloud.map(Cloud::as_str),
        regions,
        source.map(|id| id.0),
    );
    let ids = ids.fetch_all(&mut *conn).await?;
    load(conn, &ids).await
}

/// In the order in which they were stored.
pub async fn list(conn: &mut Conn, filter: &PriceFilter, after: Option<i64>, rows: i64) -> Result<Vec<SourcedPrice>> {
    let ids = sqlx::query_scalar!(
        "SELECT id FROM prices
         WHERE ($1::text IS NULL OR key = $1 OR key LIKE '%:' || $1) AND ($2::text IS NULL OR cloud = $2) AND ($3::text IS NULL OR region = $3)
           AND ($4::uuid IS NULL OR source_id = $4) AND ($5::bigint IS NULL OR id > $5)
         ORDER BY id LIMIT $6",
        filter.instance_type.as_deref().map(type_key),
        filter.cloud,
        filter.region,
        filter.source.map(|id| id.0),
        after,
        rows,
    );
    let ids = ids.fetch_all(&mut *conn).await?;
    load(conn, &ids).await
}

async fn load(conn: &mut Conn, ids: &[i64]) -> Result<Vec<SourcedPrice>> {
    let found = sqlx::query!(
        "SELECT p.*, s.name AS source FROM prices p JOIN price_sources s ON s.id = p.source_id WHERE p.id = ANY($1) ORDER BY p.id",
        ids
    );
    let prices = found.fetch_all(conn).await?.into_iter().map(|row| SourcedPrice {
        id: row.id,
        source: row.source,
        price: Price {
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
        },
    });
    Ok(prices.collect())
}

/// Adds prices to a source, and queues the nodes that they bear on. Commit soon after: collectors wait.
pub async fn add(conn: &mut Conn, source: PriceSourceId, prices: &[Price]) -> Result<()> {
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

pub async fn set_ignored_columns(conn: &mut Conn, id: PriceSourceId, columns: &[String]) -> Result<()> {
    sqlx::query!("UPDATE price_sources SET ignored_columns = $2 WHERE id = $1", id.0, columns).execute(conn).await?;
    Ok(())
}

pub async fn delete_source(conn: &mut Conn, id: PriceSourceId) -> Result<()> {
    queue_nodes(conn, id, 0).await?;
    sqlx::query!("DELETE FROM price_sources WHERE id = $1", id.0).execute(conn).await.map(drop)
}

pub async fn markets(conn: &mut Conn) -> Result<Vec<Market>> {
    sqlx::query_as!(Market, "SELECT cloud, region, list FROM markets ORDER BY 1, 2, 3").fetch_all(conn).await
}
