//! Listing bills, and what they have replaced of each other.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::BillId;
use crate::domain::base::money::{Amounts, Money};
use crate::domain::bills::view::{Bill, BillState, Replacement};

/// Lists all bills, newest first.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<Bill>> {
    select(conn, None).await
}

pub async fn get(conn: &mut PgConnection, bill: BillId) -> Result<Option<Bill>> {
    let mut found = select(conn, Some(bill)).await?;
    Ok(found.pop())
}

async fn select(conn: &mut PgConnection, only: Option<BillId>) -> Result<Vec<Bill>> {
    let only = only.map(|bill| bill.0);
    sqlx::query_file_as!(Bill, "backend/store/bills/sql/list.sql", only)
        .fetch_all(conn)
        .await
}

/// The scopes of other bills that this bill's delivery has replaced.
pub async fn replaced(conn: &mut PgConnection, bill: BillId) -> Result<Vec<Replacement>> {
    sqlx::query_file_as!(Replacement, "backend/store/bills/sql/replaced.sql", bill.0)
        .fetch_all(conn)
        .await
}

/// The scopes of this bill that were replaced, each with the bill that replaced it.
pub async fn replaced_by(conn: &mut PgConnection, bill: BillId) -> Result<Vec<Replacement>> {
    sqlx::query_as!(
        Replacement,
        r#"SELECT newer.id AS bill_id, newer.name AS bill_name,
                  s.provider, s.account, s.sub_account, s.period, s.currency,
                  s.amortised AS "amortised_cost: Money"
           FROM bill_scopes s
           JOIN bills newer ON newer.id = s.replaced_by
           WHERE s.bill_id = $1
           ORDER BY s.period, s.provider, s.account, s.sub_account, newer.id"#,
        bill.0,
    )
    .fetch_all(conn)
    .await
}
