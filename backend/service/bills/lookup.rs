//! Reads stored bills, for the list of bills and for the reply to an import.

use crate::domain::base::ids::BillId;
use crate::domain::bills::view::{Bill, BillDetail, BillState};
use crate::service::bills::error::BillError;
use crate::service::shared::error::Result;
use crate::store;
use crate::store::PgConnection;

/// Lists all bills, newest first.
pub async fn list(conn: &mut PgConnection) -> Result<Vec<Bill>> {
    let mut bills = store::bills::list(conn).await?;
    mark_interrupted(conn, &mut bills).await?;
    Ok(bills)
}

pub async fn find(conn: &mut PgConnection, id: BillId) -> Result<Bill> {
    let Some(mut bill) = store::bills::get(conn, id).await? else {
        return Err(BillError::BillNotFound(id.to_string()).into());
    };
    mark_interrupted(conn, std::slice::from_mut(&mut bill)).await?;
    Ok(bill)
}

pub async fn detail(conn: &mut PgConnection, id: BillId) -> Result<BillDetail> {
    Ok(BillDetail {
        bill: find(conn, id).await?,
        replaced: store::bills::replaced(conn, id).await?,
        replaced_by: store::bills::replaced_by(conn, id).await?,
    })
}

async fn mark_interrupted(conn: &mut PgConnection, bills: &mut [Bill]) -> Result<()> {
    if bills.iter().all(|bill| bill.state != BillState::Reading) {
        return Ok(());
    }
    let interrupted = store::bills::interrupted::list(conn).await?;
    for bill in bills {
        if interrupted.contains(&bill.id) {
            bill.state = BillState::Interrupted;
        }
    }
    Ok(())
}
