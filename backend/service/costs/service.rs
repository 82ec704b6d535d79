//! Answers questions about cost.

use std::pin::pin;

use futures::TryStreamExt;

use crate::domain::access::scope::Scope;
use crate::domain::allocation::sums::Allocation;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::Range;
use crate::domain::costs::answer::{Cost, CostAnswer, CostSum};
use crate::domain::costs::query::{
    Attribute, CostDimension, CostQuery, CostStep, MAX_POINTS, MAX_SUMS,
};
use crate::domain::kubernetes::resource::Resource;
use crate::service::shared::error::{Error, Result};
use crate::service::shared::heavy_reads::HeavyReads;
use crate::service::shared::places;
use crate::service::shared::places::PoolFilter;
use crate::store;
use crate::store::PgConnection;
use crate::store::postgres::database::Database;

#[derive(Clone)]
pub struct Costs {
    pub db: Database,
    pub heavy_reads: HeavyReads,
}

impl Costs {
    pub async fn answer(&self, scope: &Scope, query: &CostQuery) -> Result<CostAnswer> {
        let context = self.context(scope, query).await?;
        let items = self.items(query, &context).await?;
        Ok(CostAnswer {
            items,
            scope: context,
        })
    }

    /// Checks a query, resolves its names, and finds when its clusters were not watched.
    pub async fn context(&self, scope: &Scope, query: &CostQuery) -> Result<QueryContext> {
        check_buckets(query.range, query.step)?;
        let mut conn = self.db.reads.acquire().await?;
        check_labels(&mut conn, query).await?;

        let mut needed_resources = vec![Resource::Nodes];
        if query.is_of_pods() {
            needed_resources.push(Resource::Pods);
        }
        let filter = PoolFilter {
            cluster: query.values_of(Attribute::Cluster),
            pool: query.values_of(Attribute::Pool),
        };
        places::query_context(&mut conn, scope, &filter, &needed_resources, query.range).await
    }

    /// The items of the answer to a query, within the context that was found for it.
    pub async fn items(&self, query: &CostQuery, context: &QueryContext) -> Result<Vec<Cost>> {
        let sums = self.sums(query, context).await?;
        let items = query.items(sums, context);
        if items.len() > MAX_POINTS {
            return Err(too_many_points());
        }
        Ok(items)
    }

    /// The parts that the items are made of.
    pub async fn sums(&self, query: &CostQuery, context: &QueryContext) -> Result<Vec<CostSum>> {
        let query = query.by_id(&context.places);
        if query.is_of_pods() {
            return self.allocate_to_pods(&query).await;
        }
        let mut conn = self.db.reads.acquire().await?;
        let sums = store::costs::queries::sums(&mut conn, &query).await?;
        if sums.len() > MAX_SUMS {
            return Err(too_many_points());
        }
        Ok(sums)
    }

    /// Goes through each node with its pods, and splits the node's cost among them.
    async fn allocate_to_pods(&self, query: &CostQuery) -> Result<Vec<CostSum>> {
        let _turn = self.heavy_reads.turn().await?;
        let mut conn = self.db.reads.acquire().await?;

        let mut allocation = Allocation::new(query);
        let of_nodes = query.of_nodes();
        let mut loads = pin!(store::allocation::loads::stream(&mut conn, &of_nodes));
        while let Some((_, load)) = loads.try_next().await? {
            allocation.add(&load);
            if allocation.points() > MAX_SUMS {
                return Err(too_many_points());
            }
            // Rows are mostly at hand already, so without this nothing else would get to run.
            tokio::task::consume_budget().await;
        }
        Ok(allocation.sums())
    }
}

pub fn too_many_points() -> Error {
    let message =
        "gives more than 100,000 points. Ask for a longer step, a shorter range or fewer groups";
    Error::bad_parameter("step", message)
}

/// Refuses a range that has too many buckets, before anything is read.
pub fn check_buckets(range: Range, step: Option<CostStep>) -> Result<()> {
    if let Some(step) = step
        && step.buckets(range).nth(MAX_POINTS).is_some()
    {
        return Err(too_many_points());
    }
    Ok(())
}

/// Costs can be grouped and filtered only by the labels that an admin has chosen.
async fn check_labels(conn: &mut PgConnection, query: &CostQuery) -> Result<()> {
    for dimension in query.dimensions() {
        let CostDimension::Label(key) = dimension else {
            continue;
        };
        let chosen_labels = store::costs::labels::labels(conn).await?;
        if chosen_labels.contains(key) {
            continue;
        }

        let parameter = if query.filter.contains_key(dimension) {
            dimension.to_string()
        } else {
            "group_by".to_owned()
        };
        let message = format!(
            "\"{key}\" is not among the labels that an admin has chosen under Settings, Cost labels"
        );
        return Err(Error::bad_parameter(&parameter, message));
    }
    Ok(())
}
