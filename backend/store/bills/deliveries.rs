//! Deciding which delivery counts in each scope.
//!
//! Each step needs a transaction that holds [`lock`].

use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::BillId;
use crate::domain::bills::delivery::{Arrived, Dropped, Overlap, REPLACED_KEPT_DAYS};
use crate::store::postgres::columns::column;
use crate::store::runtime::locks;

/// Makes imports and deletions take effect one after the other.
pub async fn lock(conn: &mut PgConnection) -> Result<()> {
    locks::take_turn(conn, "nodeledger bills").await
}

/// Keeps the bills from being deleted, and says whether all of them are still there.
pub async fn hold(conn: &mut PgConnection, bills: &[BillId]) -> Result<bool> {
    let held = sqlx::query!(
        "SELECT FROM bills WHERE id = ANY($1) FOR NO KEY UPDATE",
        &column(bills, |bill| bill.0)
    )
    .fetch_all(conn)
    .await?;
    Ok(held.len() == bills.len())
}

/// The newest bill that has the same rows. With a `delivery`, only its bills are searched. Without
/// one, all bills are searched that do not wait for parts.
pub async fn twin(
    conn: &mut PgConnection,
    digest: &[u8],
    delivery: Option<&str>,
) -> Result<Option<BillId>> {
    sqlx::query_scalar!(
        "SELECT id FROM bills
         WHERE digest = $1
           AND CASE
                   WHEN $2::text IS NULL THEN awaited_parts IS NULL
                   ELSE coalesce(delivery, id::text) = $2
               END
         ORDER BY id DESC
         LIMIT 1",
        digest,
        delivery,
    )
    .fetch_optional(conn)
    .await
}

/// Compares a bill that has been read with the parts that the delivery has so far.
pub async fn overlap(conn: &mut PgConnection, bill: BillId, delivery: &str) -> Result<Overlap> {
    sqlx::query_file_as!(
        Overlap,
        "backend/store/bills/sql/overlap.sql",
        bill.0,
        delivery
    )
    .fetch_one(conn)
    .await
}

/// Makes a bill that has been read a part of a delivery.
pub async fn join(
    conn: &mut PgConnection,
    bill: BillId,
    delivery: &str,
    digest: &[u8],
) -> Result<()> {
    // A delivery without a name goes by its bill's id, which is not shown as the bill's delivery.
    sqlx::query!(
        "WITH joined_scopes AS (UPDATE bill_scopes SET delivery = $2 WHERE bill_id = $1)
         UPDATE bills SET delivery = nullif($2, id::text), digest = $3 WHERE id = $1",
        bill.0,
        delivery,
        digest,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// How many files a delivery has so far, and how many it waits for.
pub async fn arrived(conn: &mut PgConnection, delivery: &str) -> Result<Arrived> {
    sqlx::query_as!(
        Arrived,
        r#"SELECT count(*) AS "files!", max(awaited_parts) AS awaited
           FROM bills
           WHERE id IN (SELECT bill_id FROM bill_scopes WHERE delivery = $1)"#,
        delivery,
    )
    .fetch_one(conn)
    .await
}

/// Notes how many parts a delivery waits for, on those of its bills that do not count yet.
pub async fn await_parts(conn: &mut PgConnection, delivery: &str, parts: i32) -> Result<()> {
    sqlx::query!(
        "UPDATE bills SET awaited_parts = $2
         WHERE id IN (SELECT bill_id FROM bill_scopes WHERE delivery = $1 AND place IS NULL)",
        delivery,
        parts,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// The scopes that have just ceased to count.
pub struct Displaced(Vec<Uuid>);

/// Lets a delivery count, in the place of the older ones that it overlaps.
pub async fn take_effect(conn: &mut PgConnection, delivery: &str) -> Result<Displaced> {
    sqlx::query_file!("backend/store/bills/sql/place.sql", delivery)
        .execute(&mut *conn)
        .await?;
    replace_older(conn).await
}

async fn replace_older(conn: &mut PgConnection) -> Result<Displaced> {
    let scopes = sqlx::query_file_scalar!("backend/store/bills/sql/replace_older.sql")
        .fetch_all(conn)
        .await?;
    Ok(Displaced(scopes))
}

/// What a delivery has displaced and does not restate, if anything.
pub async fn dropped(
    conn: &mut PgConnection,
    delivery: &str,
    displaced: &Displaced,
) -> Result<Option<Dropped>> {
    sqlx::query_file_as!(
        Dropped,
        "backend/store/bills/sql/dropped.sql",
        delivery,
        &displaced.0
    )
    .fetch_optional(conn)
    .await
}

/// The name of a bill that the delivery should have replaced, but which names the same accounts in
/// another way.
pub async fn named_otherwise(conn: &mut PgConnection, delivery: &str) -> Result<Option<String>> {
    sqlx::query_file_scalar!("backend/store/bills/sql/other_naming.sql", delivery)
        .fetch_optional(conn)
        .await
}

/// Deletes a bill. What it replaced counts again, unless another delivery is newer or the charges
/// were discarded.
pub async fn delete(conn: &mut PgConnection, bill: BillId) -> Result<()> {
    mark_replaced_by(conn, bill).await?;
    sqlx::query!("DELETE FROM bills WHERE id = $1", bill.0)
        .execute(&mut *conn)
        .await?;
    replace_older(conn).await?;
    sqlx::query_file!("backend/store/bills/sql/forget_discarded.sql")
        .execute(conn)
        .await?;
    Ok(())
}

/// Marks the bills that this one replaced, so that their totals are worked out again.
async fn mark_replaced_by(conn: &mut PgConnection, bill: BillId) -> Result<()> {
    sqlx::query!(
        "UPDATE bills SET is_stale = true
         WHERE id IN (SELECT bill_id FROM bill_scopes WHERE replaced_by = $1)",
        bill.0,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Deletes the charges that were replaced long ago. Their scopes stay, so that the same file is
/// still known. It takes the [`lock`] itself.
pub async fn forget_replaced(conn: &mut PgConnection) -> Result<()> {
    lock(conn).await?;
    sqlx::query!(
        "WITH discarded_scopes AS (
             UPDATE bill_scopes SET is_discarded = true
             WHERE replaced_by IS NOT NULL
               AND NOT is_discarded
               AND replaced_at < now() - make_interval(days => $1)
             RETURNING id
         )
         DELETE FROM charges WHERE scope_id IN (SELECT id FROM discarded_scopes)",
        REPLACED_KEPT_DAYS,
    )
    .execute(conn)
    .await?;
    Ok(())
}
