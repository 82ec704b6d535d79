//! Importing and listing prices.

use bytes::Bytes;

use super::{App, Error, Result};
use crate::{
    domain::{
        access::Actor,
        invalid,
        page::{Page, PageRequest},
        price::{InstanceType, PriceFilter, PriceKind, PriceSource, SourcedPrice, file},
        text::count,
    },
    store::{self, audit},
};

impl App {
    pub async fn prices(&self, filter: &PriceFilter, request: &PageRequest) -> Result<Page<SourcedPrice>> {
        let prices = store::prices::list(&mut *self.conn().await?, filter, request.after()?, request.rows()).await?;
        Ok(request.page(prices, |price| price.id))
    }

    pub async fn price_sources(&self) -> Result<Vec<PriceSource>> {
        Ok(store::prices::sources(&mut *self.conn().await?).await?)
    }

    /// Stores all of a file's prices, or none.
    pub async fn import_prices(
        &self,
        actor: &Actor,
        name: Option<&str>,
        kind: PriceKind,
        file: Bytes,
    ) -> Result<PriceSource> {
        let name = invalid::name(name.unwrap_or("Imported prices"))?;
        let table = tokio::task::spawn_blocking(move || file::read_price_file(&file, kind)).await??;
        let prices = table.rows;
        let mut tx = self.db.begin().await?;
        let source = store::prices::add_source(&mut tx, name, Some(&actor.name)).await?;
        audit::record(&mut tx, actor, "prices.import", &format!("{name}, {}", count(prices.len(), "price"))).await?;
        store::prices::set_ignored_columns(&mut tx, source.id, &table.other_columns).await?;
        store::prices::add(&mut tx, source.id, &prices).await?;
        tx.commit().await?;
        self.await_repricing().await;
        Ok(PriceSource { prices: prices.len() as i64, ignored_columns: Some(table.other_columns), ..source })
    }

    pub async fn delete_price_import(&self, actor: &Actor, id: &str) -> Result<()> {
        let mut tx = self.db.begin().await?;
        let sources = store::prices::sources(&mut tx).await?;
        let source = sources
            .iter()
            .find(|source| source.id.to_string() == id)
            .ok_or_else(|| Error::missing("price import", id))?;
        if source.imported_by.is_none() {
            return Err(Error::Conflict(format!(
                "{} is a feed, whose past prices cannot be fetched again. Override it with custom prices.",
                source.name
            )));
        }
        audit::record(&mut tx, actor, "prices.delete", &source.name).await?;
        store::prices::delete_source(&mut tx, source.id).await?;
        tx.commit().await?;
        self.await_repricing().await;
        Ok(())
    }

    pub async fn instance_types(
        &self,
        cloud: Option<&str>,
        name: Option<&str>,
        request: &PageRequest,
    ) -> Result<Page<InstanceType>> {
        let types =
            store::instance_types::list(&mut *self.conn().await?, cloud, name, request.after()?, request.rows())
                .await?;
        Ok(request.page(types, |facts| (facts.cloud.clone(), facts.name.clone())))
    }

    pub async fn count_instance_types(&self) -> Result<i64> {
        Ok(store::instance_types::count(&mut *self.conn().await?).await?)
    }

    /// Stores all of a file's instance types, or none, and says how many.
    pub async fn import_instance_types(&self, actor: &Actor, cloud: Option<String>, file: Bytes) -> Result<usize> {
        let types = tokio::task::spawn_blocking(move || file::read_instance_types(&file, cloud.as_deref())).await??;
        let mut tx = self.db.begin().await?;
        store::instance_types::upsert(&mut tx, &types).await?;
        audit::record(&mut tx, actor, "instance-types.import", &count(types.len(), "instance type")).await?;
        tx.commit().await?;
        Ok(types.len())
    }

    pub(super) async fn store_instance_types(&self, types: &[InstanceType]) -> Result<()> {
        let mut tx = self.db.begin().await?;
        store::instance_types::upsert(&mut tx, types).await?;
        Ok(tx.commit().await?)
    }
}
