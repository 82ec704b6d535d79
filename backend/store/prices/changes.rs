//! Noting that prices have changed. It touches no node and no ledger, so no collector waits for it.
//!
//! Each change gets the next number. The background then [queues](super::ledger::queue_one) each cluster's nodes for
//! the changes past its mark. Note a change last in its transaction, since the next one waits for the commit.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{ClusterId, PriceSourceId};
use crate::domain::base::time::Time;

/// The number of the latest change that is committed.
pub async fn latest(conn: &mut PgConnection) -> Result<i64> {
    sqlx::query_scalar!(r#"SELECT coalesce(max(number), 0) AS "number!" FROM price_clock"#)
        .fetch_one(conn)
        .await
}

async fn next_number(conn: &mut PgConnection) -> Result<i64> {
    let next = sqlx::query_scalar!(
        "INSERT INTO price_clock (number) VALUES (1)
         ON CONFLICT (is_only) DO UPDATE SET number = price_clock.number + 1 RETURNING number"
    );
    next.fetch_one(conn).await
}

/// Notes a source's prices from the id `first` on, which are new or about to be deleted. Needs a transaction.
pub async fn of_prices(conn: &mut PgConnection, source: PriceSourceId, first: i64) -> Result<()> {
    let number = next_number(conn).await?;
    sqlx::query_file!(
        "backend/store/prices/sql/note_changed_prices.sql",
        number,
        source.0,
        first
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Notes new facts about the instance types with these keys. Needs a transaction.
pub async fn of_types(conn: &mut PgConnection, keys: &[String]) -> Result<()> {
    let number = next_number(conn).await?;
    let note = sqlx::query!(
        "INSERT INTO price_changes (number, key, since) SELECT $1, unnest($2::text[]), 'epoch'",
        number,
        keys,
    );
    note.execute(conn).await.map(drop)
}

/// Notes a change that bears on every node from a time on, in one cluster or in all. Needs a transaction.
pub async fn of_everything(
    conn: &mut PgConnection,
    cluster: Option<ClusterId>,
    since: Time,
) -> Result<()> {
    let number = next_number(conn).await?;
    let note = sqlx::query!(
        "INSERT INTO price_changes (number, cluster_id, since) VALUES ($1, $2, $3)",
        number,
        cluster.map(|id| id.0),
        since,
    );
    note.execute(conn).await.map(drop)
}
