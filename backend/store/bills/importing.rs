//! Storing a bill while it is read.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::{self, BillId};
use crate::domain::bills::batch::Batch;
use crate::domain::bills::read::Form;
use crate::store::bills::charges;
use crate::store::postgres::columns::column;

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
        "INSERT INTO bills (id, name, delivery, bytes_total, imported_by)
         VALUES ($1, $2, $3, $4, $5)",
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

/// Stores a batch of a bill's rows, or returns false if the bill has been deleted meanwhile. It
/// needs a transaction.
pub async fn add(
    conn: &mut PgConnection,
    bill: BillId,
    batch: &Batch,
    progress: Progress,
) -> Result<bool> {
    // The lock on its row keeps the bill from being deleted until the batch is stored.
    let noted = sqlx::query!(
        "UPDATE bills SET rows = $2, bytes_read = $3, touched_at = now() WHERE id = $1",
        bill.0,
        progress.rows,
        progress.bytes_read,
    )
    .execute(&mut *conn)
    .await?;
    if noted.rows_affected() == 0 {
        return Ok(false);
    }

    charges::store(conn, bill, batch).await?;
    Ok(true)
}

/// Stores what is known only after a bill's last row, and returns how many scopes it has.
pub async fn sum_up(conn: &mut PgConnection, bill: BillId, form: &Form) -> Result<u64> {
    sqlx::query!(
        "UPDATE bills SET format = $2, columns = $3 WHERE id = $1",
        bill.0,
        form.format.as_str(),
        &form.columns
    )
    .execute(&mut *conn)
    .await?;

    // A machine's charge that came without an end lasts for a day or an hour, as the bill suggests.
    sqlx::query!("SELECT FROM infer_charge_ends($1)", bill.0)
        .execute(&mut *conn)
        .await?;

    let summed_scopes = sqlx::query!(
        "UPDATE bill_scopes s
         SET amortised = (SELECT sum(amortised) FROM charges WHERE scope_id = s.id)
         WHERE bill_id = $1",
        bill.0,
    )
    .execute(conn)
    .await?;
    Ok(summed_scopes.rows_affected())
}

/// Deletes those of the bills that were never completed.
pub async fn abandon(conn: &mut PgConnection, bills: &[BillId]) -> Result<()> {
    sqlx::query!(
        "DELETE FROM bills WHERE id = ANY($1) AND digest IS NULL",
        &column(bills, |bill| bill.0)
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Deletes the unfinished bills to which nothing has been added for an hour.
pub async fn forget_abandoned(conn: &mut PgConnection) -> Result<()> {
    sqlx::query!(
        "DELETE FROM bills WHERE digest IS NULL AND touched_at < now() - interval '1 hour'"
    )
    .execute(conn)
    .await?;
    Ok(())
}
