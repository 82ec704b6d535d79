//! Lists and imports prices and instance types.

use bytes::Bytes;
use tokio::task::spawn_blocking;

use crate::domain::access::actor::{Actor, Role};
use crate::domain::access::scope::Scope;
use crate::domain::base::ids::PriceSourceId;
use crate::domain::base::invalid;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::base::text::count;
use crate::domain::prices::file;
use crate::domain::prices::instance_type::InstanceType;
use crate::domain::prices::price::{PriceKind, SourcedPrice};
use crate::domain::prices::view::{PriceFilter, PriceImport, PriceOverlap, PriceSource};
use crate::service::costs::upkeep::LedgerUpkeep;
use crate::service::prices::error::PriceError;
use crate::service::shared::error::Result;
use crate::service::shared::retries::retry_deadlocks;
use crate::store;
use crate::store::access::audit;
use crate::store::postgres::database::Database;
use crate::store::prices::{imports, instance_types};

pub struct Prices {
    pub db: Database,
    pub upkeep: LedgerUpkeep,
}

impl Prices {
    pub async fn list(
        &self,
        _scope: &Scope,
        filter: &PriceFilter,
        request: &PageRequest,
    ) -> Result<Page<SourcedPrice>> {
        let mut conn = self.db.reads.acquire().await?;
        let prices =
            store::prices::list(&mut conn, filter, request.after()?, request.rows()).await?;
        Ok(request.page(prices, |price| price.id))
    }

    /// Lists the feeds and the imports that prices have come from.
    pub async fn sources(&self, _scope: &Scope) -> Result<Vec<PriceSource>> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(store::prices::sources(&mut conn).await?)
    }

    /// Stores all of a file's prices, or none. The same prices again change nothing.
    pub async fn import(
        &self,
        actor: &Actor,
        name: Option<&str>,
        kind: PriceKind,
        bytes: Bytes,
    ) -> Result<PriceImport> {
        actor.require(Role::Admin)?;
        let name = invalid::name(name.unwrap_or("Imported prices"))?;
        let file = spawn_blocking(move || file::read_price_file(&bytes, kind)).await??;

        let stored = retry_deadlocks(|| async {
            let mut tx = self.db.imports.begin().await?;
            let stored = imports::add(&mut tx, name, &actor.name, &file).await?;
            if stored.is_repeat {
                tx.rollback().await?;
            } else {
                let subject = format!("{name}, {}", count(file.prices.len(), "price"));
                audit::record(&mut tx, actor, "prices.import", &subject).await?;
                tx.commit().await?;
            }
            Ok(stored)
        })
        .await?;

        if !stored.is_repeat {
            self.upkeep.await_repricing().await;
        }
        let described = self.describe_import(stored.id).await?;
        Ok(PriceImport {
            already_imported: stored.is_repeat,
            ..described
        })
    }

    /// Tells which earlier prices an import replaces, and how many live nodes it prices.
    async fn describe_import(&self, id: PriceSourceId) -> Result<PriceImport> {
        let mut conn = self.db.imports.acquire().await?;
        let mut imported = None;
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
                imported = Some(source);
            }
        }
        Ok(PriceImport {
            source: imported.ok_or(PriceError::PricesDeletedMeanwhile)?,
            already_imported: false,
            replaces,
            live_nodes_priced: imports::live_nodes_priced(&mut conn, id).await?,
        })
    }

    pub async fn delete_import(&self, actor: &Actor, id: &str) -> Result<()> {
        actor.require(Role::Admin)?;
        retry_deadlocks(|| self.delete_source(actor, id)).await?;
        self.upkeep.await_repricing().await;
        Ok(())
    }

    async fn delete_source(&self, actor: &Actor, id: &str) -> Result<()> {
        let mut tx = self.db.imports.begin().await?;
        imports::take_turn(&mut tx).await?;
        let sources = store::prices::sources(&mut tx).await?;
        let Some(source) = sources.iter().find(|source| source.id.to_string() == id) else {
            return Err(PriceError::PriceImportNotFound(id.to_owned()).into());
        };
        if source.imported_by.is_none() {
            return Err(PriceError::FeedCannotBeDeleted(source.name.clone()).into());
        }

        audit::record(&mut tx, actor, "prices.delete", &source.name).await?;
        store::prices::delete_source(&mut tx, source.id).await?;
        Ok(tx.commit().await?)
    }

    pub async fn instance_types(
        &self,
        _scope: &Scope,
        cloud: Option<&str>,
        name: Option<&str>,
        request: &PageRequest,
    ) -> Result<Page<InstanceType>> {
        let mut conn = self.db.reads.acquire().await?;
        let types =
            instance_types::list(&mut conn, cloud, name, request.after()?, request.rows()).await?;
        Ok(request.page(types, |facts| (facts.cloud.clone(), facts.name.clone())))
    }

    pub async fn count_instance_types(&self, _scope: &Scope) -> Result<i64> {
        let mut conn = self.db.reads.acquire().await?;
        Ok(instance_types::count(&mut conn).await?)
    }

    /// Stores all of a file's instance types, or none. Returns how many the file has.
    pub async fn import_instance_types(
        &self,
        actor: &Actor,
        cloud: Option<String>,
        bytes: Bytes,
    ) -> Result<usize> {
        actor.require(Role::Admin)?;
        let types =
            spawn_blocking(move || file::read_instance_types(&bytes, cloud.as_deref())).await??;
        let subject = count(types.len(), "instance type");

        retry_deadlocks(|| async {
            let mut tx = self.db.imports.begin().await?;
            instance_types::upsert(&mut tx, &types).await?;
            audit::record(&mut tx, actor, "instance-types.import", &subject).await?;
            Ok(tx.commit().await?)
        })
        .await?;
        Ok(types.len())
    }
}
