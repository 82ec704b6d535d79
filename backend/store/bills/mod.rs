//! Bills, which of their charges count, and matching those to nodes.

pub mod deliveries;
pub mod importing;
pub mod interrupted;
pub mod matching;
#[cfg(test)]
mod tests;

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::BillId;
use crate::domain::base::money::{Amounts, Money};
use crate::domain::bills::delivery::REPLACED_KEPT_DAYS;
use crate::domain::bills::view::{Bill, BillState, Replacement};
pub use crate::store::bills::importing::{Progress, abandon, add, begin, forget_abandoned, sum_up};

/// Newest first.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<Bill>> {
    select(conn, None).await
}

pub async fn get(conn: &mut PgConnection, bill: BillId) -> Result<Option<Bill>> {
    Ok(select(conn, Some(bill)).await?.pop())
}

async fn select(conn: &mut PgConnection, only: Option<BillId>) -> Result<Vec<Bill>> {
    sqlx::query_file_as!(
        Bill,
        "backend/store/bills/sql/list.sql",
        only.map(|bill| bill.0)
    )
    .fetch_all(conn)
    .await
}

/// What the bill's delivery has replaced.
pub async fn replaced(conn: &mut PgConnection, bill: BillId) -> Result<Vec<Replacement>> {
    sqlx::query_as!(
        Replacement,
        r#"SELECT b.id AS bill_id, b.name AS bill_name, provider, account, sub_account, period,
                  s.amortised AS "amortised_cost: Money", currency
           FROM bill_scopes s JOIN bills b ON b.id = s.bill_id
           WHERE b.id <> $1 AND s.replaced_by IN (
               SELECT bill_id FROM bill_scopes WHERE delivery IN (SELECT delivery FROM bill_scopes WHERE bill_id = $1))
           ORDER BY period, provider, account, sub_account, b.id"#,
        bill.0,
    )
    .fetch_all(conn)
    .await
}

/// What newer deliveries have replaced of the bill.
pub async fn replaced_by(conn: &mut PgConnection, bill: BillId) -> Result<Vec<Replacement>> {
    sqlx::query_as!(
        Replacement,
        r#"SELECT b.id AS bill_id, b.name AS bill_name, provider, account, sub_account, period,
                  s.amortised AS "amortised_cost: Money", currency
           FROM bill_scopes s JOIN bills b ON b.id = s.replaced_by
           WHERE s.bill_id = $1
           ORDER BY period, provider, account, sub_account, b.id"#,
        bill.0,
    )
    .fetch_all(conn)
    .await
}

/// Deletes the charges that were replaced long ago. Their scopes stay, so that the same file is still known.
/// Needs a transaction.
pub async fn forget_replaced(conn: &mut PgConnection) -> Result<()> {
    deliveries::lock(conn).await?;
    sqlx::query!(
        "WITH discarded AS (
             UPDATE bill_scopes SET is_discarded = true
             WHERE replaced_by IS NOT NULL AND NOT is_discarded AND replaced_at < now() - make_interval(days => $1)
             RETURNING id
         )
         DELETE FROM charges WHERE scope_id IN (SELECT id FROM discarded)",
        REPLACED_KEPT_DAYS,
    )
    .execute(conn)
    .await
    .map(drop)
}
