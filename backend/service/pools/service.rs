//! Reads pools, with the figures of their live nodes.

use std::collections::HashMap;

use crate::domain::access::scope::Scope;
use crate::domain::base::directory::ClustersAndPools;
use crate::domain::base::filter::AnyOf;
use crate::domain::base::page::{Page, PageRequest};
use crate::domain::pools::pool::Pool;
use crate::service::pools::error::PoolError;
use crate::service::shared::error::Result;
use crate::service::shared::places;
use crate::service::shared::places::PoolFilter;
use crate::store;
use crate::store::postgres::database::Database;

pub struct Pools {
    pub db: Database,
}

impl Pools {
    /// Lists pools by name.
    pub async fn list(
        &self,
        scope: &Scope,
        filter: &PoolFilter,
        request: &PageRequest,
    ) -> Result<Page<Pool>> {
        let mut conn = self.db.reads.acquire().await?;
        let chosen = places::resolve(&mut conn, scope, &filter.cluster, &filter.pool).await?;
        let mut pools =
            store::pools::list(&mut conn, &chosen, request.after()?, Some(request.rows())).await?;

        let on_this_page = ClustersAndPools {
            pools: pools.iter().map(|pool| Some(pool.id)).collect(),
            ..chosen
        };
        let parts = store::pools::tallies(&mut conn, &on_this_page).await?;

        let mut tallies = HashMap::new();
        for pool in &mut pools {
            tallies.insert(pool.id, &mut pool.tally);
        }
        for (_, pool_id, part) in parts {
            if let Some(pool_id) = pool_id
                && let Some(tally) = tallies.get_mut(&pool_id)
            {
                tally.add(&part);
            }
        }
        Ok(request.page(pools, |pool| (pool.name.clone(), pool.id)))
    }

    pub async fn get(&self, scope: &Scope, id_or_name: &str) -> Result<Pool> {
        let filter = PoolFilter {
            pool: AnyOf::one(id_or_name.to_owned()),
            ..PoolFilter::default()
        };
        let mut found = self.list(scope, &filter, &PageRequest::first(1)).await?;
        if found.next_cursor.is_some() {
            return Err(PoolError::PoolNameAmbiguous(id_or_name.to_owned()).into());
        }
        let pool = found.items.pop();
        Ok(pool.ok_or_else(|| PoolError::PoolNotFound(id_or_name.to_owned()))?)
    }
}
