//! Storing a bill while it is read.

use serde::Serialize;
use sqlx::types::Json;
use sqlx::{PgConnection, Result};
use uuid::Uuid;

use crate::domain::base::ids::{self, BillId};
use crate::domain::bills::batch::Batch;
use crate::domain::bills::charge::BillScope;
use crate::domain::bills::read::Form;
use crate::store::bills::deliveries::uuids;

/// Adds a bill that is being read. It does not count until its delivery does.
pub async fn begin(
    conn: &mut PgConnection,
    name: &str,
    delivery: Option<&str>,
    bytes_total: Option<i64>,
    imported_by: &str,
) -> Result<BillId> {
    let id: BillId = ids::fresh();
    sqlx::query!(
        "INSERT INTO bills (id, name, delivery, bytes_total, imported_by) VALUES ($1, $2, $3, $4, $5)",
        id.0,
        name,
        delivery,
        bytes_total,
        imported_by
    )
    .execute(conn)
    .await?;
    Ok(id)
}

/// How far a bill has been read.
pub struct Progress {
    pub rows: i64,
    pub bytes_read: i64,
}

/// False if the bill has been deleted meanwhile. Needs a transaction.
pub async fn add(
    conn: &mut PgConnection,
    bill: BillId,
    batch: &Batch,
    progress: Progress,
) -> Result<bool> {
    #[derive(Serialize)]
    struct ScopeRow<'a> {
        id: Uuid,
        #[serde(flatten)]
        scope: &'a BillScope,
    }
    #[derive(Serialize)]
    struct ChargeRow<Charge, Sum> {
        scope_id: Uuid,
        #[serde(flatten)]
        charge: Charge,
        #[serde(flatten)]
        sum: Sum,
    }

    // The lock on its row keeps the bill from being deleted until the batch is stored.
    let noted = sqlx::query!(
        "UPDATE bills SET rows = $2, bytes_read = $3, touched_at = now() WHERE id = $1",
        bill.0,
        progress.rows,
        progress.bytes_read,
    );
    if noted.execute(&mut *conn).await?.rows_affected() == 0 {
        return Ok(false);
    }

    let mut scopes = Vec::new();
    let mut charges = Vec::new();
    for (scope, sums) in &batch.scopes {
        // Every batch of the bill arrives at the same id.
        let scope_id = Uuid::new_v5(&bill.0, format!("{scope:?}").as_bytes());
        scopes.push(ScopeRow {
            id: scope_id,
            scope,
        });
        charges.extend(sums.iter().map(|(charge, sum)| ChargeRow {
            scope_id,
            charge,
            sum,
        }));
    }
    sqlx::query!(
        "WITH scoped AS (
             INSERT INTO bill_scopes (id, bill_id, provider, account, sub_account, period, currency)
             SELECT id, $1, provider, account, sub_account, period, currency
             FROM jsonb_populate_recordset(NULL::bill_scopes, $2)
             ON CONFLICT DO NOTHING
         )
         INSERT INTO charges SELECT * FROM jsonb_populate_recordset(NULL::charges, $3)",
        bill.0,
        Json(scopes) as _,
        Json(charges) as _,
    )
    .execute(conn)
    .await?;
    Ok(true)
}

/// Stores what is known only after a bill's last row, and returns how many scopes it has.
pub async fn sum_up(conn: &mut PgConnection, bill: BillId, form: &Form) -> Result<u64> {
    let format = form.format.as_str();
    sqlx::query!(
        "UPDATE bills SET format = $2, columns = $3 WHERE id = $1",
        bill.0,
        format,
        &form.columns
    )
    .execute(&mut *conn)
    .await?;
    sqlx::query!("SELECT FROM infer_charge_ends($1)", bill.0)
        .execute(&mut *conn)
        .await?;
    let summed = sqlx::query!(
        "UPDATE bill_scopes s SET amortised = (SELECT sum(amortised) FROM charges WHERE scope_id = s.id) WHERE bill_id = $1",
        bill.0,
    );
    Ok(summed.execute(conn).await?.rows_affected())
}

/// Deletes those of the bills that were never completed.
pub async fn abandon(conn: &mut PgConnection, bills: &[BillId]) -> Result<()> {
    sqlx::query!(
        "DELETE FROM bills WHERE id = ANY($1) AND digest IS NULL",
        &uuids(bills)
    )
    .execute(conn)
    .await
    .map(drop)
}

/// Deletes the imports whose process has died.
pub async fn forget_abandoned(conn: &mut PgConnection) -> Result<()> {
    sqlx::query!(
        "DELETE FROM bills WHERE digest IS NULL AND touched_at < now() - interval '1 hour'"
    )
    .execute(conn)
    .await
    .map(drop)
}
