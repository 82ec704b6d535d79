//! Lists, imports and deletes bills, and holds them against the estimate.

use std::io;

use bytes::Bytes;
use futures::Stream;
use tokio_util::task::TaskTracker;

use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::base::ids::BillId;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::base::time;
use crate::domain::bills::comparison::{self, BillComparison};
use crate::domain::bills::delivery::Delivery;
use crate::domain::bills::view::{Bill, BillDetail, ImportedBill, Unmatched};
use crate::domain::costs::query::CostQuery;
use crate::service::bills::error::BillError;
use crate::service::bills::import::{BillFile, BillImport, Importer};
use crate::service::bills::lookup;
use crate::service::costs::service::Costs;
use crate::service::shared::error::Result;
use crate::service::shared::retries::retry_deadlocks;
use crate::store;
use crate::store::access::audit;
use crate::store::bills::{deliveries, matching};
use crate::store::postgres::database::Database;
use crate::store::runtime::leases::Identity;

pub struct Bills {
    pub db: Database,
    pub costs: Costs,
    pub process: Identity,
    /// The writes that outlive their requests.
    pub writes: TaskTracker,
}

impl Bills {
    pub async fn list(&self, _scope: &Scope) -> Result<Vec<Bill>> {
        let mut conn = self.db.reads.acquire().await?;
        lookup::list(&mut conn).await
    }

    pub async fn get(&self, _scope: &Scope, id: &str) -> Result<BillDetail> {
        let mut conn = self.db.reads.acquire().await?;
        lookup::detail(&mut conn, parse_id(id)?).await
    }

    /// The charges of a bill that belong to no node. They have no key, so the cursor is an offset.
    pub async fn unmatched_charges(
        &self,
        _scope: &Scope,
        id: &str,
        request: &PageRequest,
    ) -> Result<Page<Unmatched>> {
        let mut conn = self.db.reads.acquire().await?;
        let bill = lookup::find(&mut conn, parse_id(id)?).await?;
        let offset: u32 = request.after()?.unwrap_or(0);
        let charges =
            matching::unmatched(&mut conn, bill.id, offset.into(), request.rows()).await?;
        Ok(request.page(charges, |_| offset.saturating_add(request.limit)))
    }

    /// Returns `None` if no bill charges for any of the node-hours that the query asks about. The
    /// query's step is ignored.
    pub async fn comparison(
        &self,
        scope: &Scope,
        query: &CostQuery,
    ) -> Result<Option<BillComparison>> {
        let Some(query) = comparison::answerable(query) else {
            return Ok(None);
        };
        let context = self.costs.context(scope, &query).await?;

        let mut conn = self.db.reads.acquire().await?;
        let by_id = query.by_id(&context.places);
        let sums = store::costs::billed::compared_sums(&mut conn, &by_id).await?;
        drop(conn);
        // Pages ask this on every visit, and without a bill the estimate need not be summed.
        if sums.nodes == 0 {
            return Ok(None);
        }

        let items = self.costs.items(&query, &context).await?;
        let node_seconds: f64 = items.iter().map(|cost| cost.node_hours * 3_600.0).sum();
        let node_hours = time::hours(node_seconds.round() as i64);
        Ok(BillComparison::new(
            &query,
            sums,
            &context.directory,
            node_hours,
        ))
    }

    /// Begins an import of one file or several.
    pub fn begin_import(&self, actor: &Actor, delivery: Delivery) -> Result<BillImport> {
        actor.require(Role::Admin)?;
        let importer = Importer {
            db: self.db.imports.clone(),
            process: self.process.clone(),
            writes: self.writes.clone(),
            actor: actor.clone(),
        };
        Ok(BillImport::new(importer, delivery))
    }

    /// Imports a single file.
    pub async fn import(
        &self,
        actor: &Actor,
        delivery: Delivery,
        file: BillFile<'_>,
        body: impl Stream<Item = io::Result<Bytes>>,
    ) -> Result<ImportedBill> {
        let mut import = self.begin_import(actor, delivery)?;
        import.read(file, body).await?;
        import.finish().await
    }

    /// What the bill had replaced counts again. If it is still being read, its import is refused.
    pub async fn delete(&self, actor: &Actor, id: &str) -> Result<()> {
        actor.require(Role::Admin)?;
        let id = parse_id(id)?;
        retry_deadlocks(|| async {
            let mut tx = self.db.imports.begin().await?;
            deliveries::lock(&mut tx).await?;
            let bill = lookup::find(&mut tx, id).await?;
            deliveries::delete(&mut tx, bill.id).await?;
            while matching::reconcile_one(&mut tx).await? {}
            audit::record(&mut tx, actor, "bill.delete", &bill.name).await?;
            Ok(tx.commit().await?)
        })
        .await
    }
}

fn parse_id(text: &str) -> Result<BillId> {
    let id = text
        .parse()
        .map_err(|_| BillError::BillNotFound(text.to_owned()))?;
    Ok(BillId(id))
}
