//! Noting that prices have changed, so that the background can reprice the nodes later.
//!
//! A note touches no node and no ledger, so no collector waits for it. Each change gets the next
//! number, and [`queue`](crate::store::costs::queue) works through the changes in that order.
//!
//! Every note needs a transaction, and should come last in it, since the next change waits for the
//! commit.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, PriceSourceId};
use crate::domain::base::time::Time;

/// The number of the latest change that is committed, or 0 if there is none.
pub async fn latest(conn: &mut PgConnection) -> Result<i64> {
    sqlx::query_scalar!(r#"SELECT coalesce(max(number), 0) AS "number!" FROM price_clock"#)
        .fetch_one(conn)
        .await
}

/// Takes the next number. The clock's only row stays locked, so changes commit in their order.
async fn next_number(conn: &mut PgConnection) -> Result<i64> {
    sqlx::query_scalar!(
        "INSERT INTO price_clock (number) VALUES (1)
         ON CONFLICT (is_only) DO UPDATE SET number = price_clock.number + 1
         RETURNING number"
    )
    .fetch_one(conn)
    .await
}

/// Notes that a source's prices from `first_id` on are new, or are about to be deleted.
pub async fn of_prices(
    conn: &mut PgConnection,
    source: PriceSourceId,
    first_id: i64,
) -> Result<()> {
    let number = next_number(conn).await?;
    sqlx::query_file!(
        "backend/store/prices/sql/note_changed_prices.sql",
        number,
        source.0,
        first_id,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes new facts about the instance types with these keys. They bear on all of the past.
pub async fn of_types(conn: &mut PgConnection, keys: &[String]) -> Result<()> {
    let number = next_number(conn).await?;
    sqlx::query!(
        "INSERT INTO price_changes (number, key, since) SELECT $1, unnest($2::text[]), 'epoch'",
        number,
        keys,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes a change that bears on every node from a time on, in one cluster or else in all.
pub async fn of_everything(
    conn: &mut PgConnection,
    cluster: Option<ClusterId>,
    since: Time,
) -> Result<()> {
    let number = next_number(conn).await?;
    sqlx::query!(
        "INSERT INTO price_changes (number, cluster_id, since) VALUES ($1, $2, $3)",
        number,
        cluster.map(|id| id.0),
        since,
    )
    .execute(conn)
    .await?;
    Ok(())
}
