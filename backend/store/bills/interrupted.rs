//! Tells a bill that is being read from one whose process has died.

use sqlx::{PgConnection, Result};

use crate::domain::base::ids::BillId;
use crate::store::runtime::leases::Identity;

/// Notes which process is reading a bill.
pub async fn set_process(conn: &mut PgConnection, bill: BillId, process: &Identity) -> Result<()> {
    sqlx::query!(
        "UPDATE bills SET importing_process = $2 WHERE id = $1",
        bill.0,
        process.key()
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// The unfinished bills that no process is reading any more.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<BillId>> {
    sqlx::query_file_scalar!("backend/store/bills/sql/interrupted.sql")
        .fetch_all(conn)
        .await
}
