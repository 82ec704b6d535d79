//! Listing, deleting and importing bills, and holding them against the estimate.

pub mod gzip;
pub mod import;
pub mod reading;

use crate::domain::access::actor::Actor;
use crate::domain::base::ids::BillId;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::base::time::hours;
use crate::domain::bills::comparison::{self, BillComparison};
use crate::domain::bills::view::{Bill, BillDetail, Unmatched};
use crate::domain::costs::query::CostQuery;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::store::access::audit;
use crate::store::bills::deliveries;
use crate::store::{self, PgConnection};

impl App {
    pub async fn bills(&self) -> Result<Vec<Bill>> {
        Ok(store::bills::list(&mut *self.conn().await?).await?)
    }

    pub async fn bill(&self, id: &str) -> Result<BillDetail> {
        detail(&mut *self.conn().await?, parse_id(id)?).await
    }

    pub async fn unmatched_charges(
        &self,
        id: &str,
        request: &PageRequest,
    ) -> Result<Page<Unmatched>> {
        let mut conn = self.conn().await?;
        let bill = find(&mut conn, parse_id(id)?).await?;
        let skip = request.after::<u32>()?.unwrap_or(0);
        let charges =
            store::bills::matching::unmatched(&mut conn, bill.id, skip.into(), request.rows())
                .await?;
        Ok(request.page(charges, |_| skip.saturating_add(request.limit)))
    }

    /// What it replaced counts again. If it is still being read, its import is refused.
    pub async fn delete_bill(&self, actor: &Actor, id: &str) -> Result<()> {
        let mut tx = self.db.begin().await?;
        deliveries::lock(&mut tx).await?;
        let bill = find(&mut tx, parse_id(id)?).await?;
        deliveries::delete(&mut tx, bill.id).await?;
        while store::bills::matching::reconcile_one(&mut tx).await? {}
        audit::record(&mut tx, actor, "bill.delete", &bill.name).await?;
        Ok(tx.commit().await?)
    }

    /// `None` if no bill charges for any of the node-hours that the query asks about. Its step is ignored.
    pub async fn bill_comparison(&self, query: &CostQuery) -> Result<Option<BillComparison>> {
        let Some(query) = comparison::answerable(query) else {
            return Ok(None);
        };
        let scope = self.cost_scope(&query).await?;
        let sums = store::costs::billed::compared_sums(
            &mut *self.conn().await?,
            &query.by_id(&scope.places),
        )
        .await?;
        // Pages ask this on every visit, and without a bill the estimate need not be summed.
        if sums.nodes == 0 {
            return Ok(None);
        }

        let items = self.cost_items(&query, &scope).await?;
        let all_node_seconds: f64 = items.iter().map(|cost| cost.node_hours * 3_600.0).sum();
        let all_node_hours = hours(all_node_seconds.round() as i64);
        Ok(BillComparison::new(
            &query,
            sums,
            &scope.directory,
            all_node_hours,
        ))
    }
}

fn parse_id(id: &str) -> Result<BillId> {
    id.parse()
        .map(BillId)
        .map_err(|_| Error::missing("bill", id))
}

async fn find(conn: &mut PgConnection, id: BillId) -> Result<Bill> {
    store::bills::get(conn, id)
        .await?
        .ok_or_else(|| Error::missing("bill", id))
}

async fn detail(conn: &mut PgConnection, id: BillId) -> Result<BillDetail> {
    Ok(BillDetail {
        bill: find(conn, id).await?,
        replaced: store::bills::replaced(conn, id).await?,
        replaced_by: store::bills::replaced_by(conn, id).await?,
    })
}
