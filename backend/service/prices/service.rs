//! Importing and listing prices.

use bytes::Bytes;

use crate::domain::access::actor::Actor;
use crate::domain::base::ids::PriceSourceId;
use crate::domain::base::invalid;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::base::text::count;
use crate::domain::prices::file;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::price::{PriceKind, SourcedPrice};
use crate::domain::prices::view::{PriceFilter, PriceImport, PriceOverlap, PriceSource};
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::store;
use crate::store::access::audit;
use crate::store::prices::imports;

impl App {
    pub async fn prices(
        &self,
        filter: &PriceFilter,
        request: &PageRequest,
    ) -> Result<Page<SourcedPrice>> {
        let prices = store::prices::list(
            &mut *self.conn().await?,
            filter,
            request.after()?,
            request.rows(),
        )
        .await?;
        Ok(request.page(prices, |price| price.id))
    }

    pub async fn price_sources(&self) -> Result<Vec<PriceSource>> {
        Ok(store::prices::sources(&mut *self.conn().await?).await?)
    }

    /// Stores all of a file's prices, or none. The same prices again change nothing.
    pub async fn import_prices(
        &self,
        actor: &Actor,
        name: Option<&str>,
        kind: PriceKind,
        file: Bytes,
    ) -> Result<PriceImport> {
        let name = invalid::name(name.unwrap_or("Imported prices"))?;
        let file =
            tokio::task::spawn_blocking(move || file::read_price_file(&file, kind)).await??;

        let mut tx = self.db.begin().await?;
        let stored = imports::add(&mut tx, name, &actor.name, &file).await?;
        if stored.is_repeat {
            tx.rollback().await?;
        } else {
            let detail = format!("{name}, {}", count(file.prices.len(), "price"));
            audit::record(&mut tx, actor, "prices.import", &detail).await?;
            tx.commit().await?;
            self.await_repricing().await;
        }
        self.describe_import(stored.id, stored.is_repeat).await
    }

    async fn describe_import(
        &self,
        id: PriceSourceId,
        already_imported: bool,
    ) -> Result<PriceImport> {
        let mut conn = self.conn().await?;
        let mut own = None;
        let mut replaces = Vec::new();
        for source in store::prices::sources(&mut conn).await? {
            if let Some(shared) = source.replaced_by.iter().find(|later| later.id == id) {
                replaces.push(PriceOverlap {
                    id: source.id,
                    name: source.name.clone(),
                    prices: shared.prices,
                });
            }
            if source.id == id {
                own = Some(source);
            }
        }
        let source = own.ok_or_else(|| {
            Error::Conflict("The prices were imported, and have been deleted since.".into())
        })?;
        let live_nodes_priced = imports::live_nodes_priced(&mut conn, id).await?;
        Ok(PriceImport {
            source,
            already_imported,
            replaces,
            live_nodes_priced,
        })
    }

    pub async fn delete_price_import(&self, actor: &Actor, id: &str) -> Result<()> {
        let mut tx = self.db.begin().await?;
        imports::take_turn(&mut tx).await?;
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
        let types = store::prices::instance_types::list(
            &mut *self.conn().await?,
            cloud,
            name,
            request.after()?,
            request.rows(),
        )
        .await?;
        Ok(request.page(types, |facts| (facts.cloud.clone(), facts.name.clone())))
    }

    pub async fn count_instance_types(&self) -> Result<i64> {
        Ok(store::prices::instance_types::count(&mut *self.conn().await?).await?)
    }

    /// Stores all of a file's instance types, or none, and says how many.
    pub async fn import_instance_types(
        &self,
        actor: &Actor,
        cloud: Option<String>,
        file: Bytes,
    ) -> Result<usize> {
        let types =
            tokio::task::spawn_blocking(move || file::read_instance_types(&file, cloud.as_deref()))
                .await??;
        let mut tx = self.db.begin().await?;
        store::prices::instance_types::upsert(&mut tx, &types).await?;
        audit::record(
            &mut tx,
            actor,
            "instance-types.import",
            &count(types.len(), "instance type"),
        )
        .await?;
        tx.commit().await?;
        Ok(types.len())
    }

    pub async fn store_instance_types(&self, types: &[InstanceType]) -> Result<()> {
        let mut tx = self.db.begin().await?;
        store::prices::instance_types::upsert(&mut tx, types).await?;
        Ok(tx.commit().await?)
    }
}
