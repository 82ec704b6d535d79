//! Asking what things cost.

use std::collections::BTreeMap;
use std::pin::pin;

use chrono::TimeDelta;
use futures::TryStreamExt;
use rust_decimal::Decimal;

use crate::domain::base::ids::ClusterId;
use crate::domain::base::invalid::Invalid;
use crate::domain::base::query_context::QueryContext;
use crate::domain::base::time::{Range, Time};
use crate::domain::costs::allocation::Allocation;
use crate::domain::costs::answer::{Cost, CostAnswer, CostSum};
use crate::domain::costs::outlook::Outlook;
use crate::domain::costs::query::{
    Attribute, CostDimension, CostFilter, CostQuery, CostStep, MAX_POINTS, MAX_SUMS,
};
use crate::domain::costs::summary::{CostSummary, rest_of_month};
use crate::domain::costs::total::CostTotal;
use crate::domain::kubernetes::resource::Resource;
use crate::service::app::App;
use crate::service::shared::error::{Error, Result};
use crate::store;

/// Costs by day and cluster up to now, and where they leave the month.
pub struct DailyCosts {
    pub answer: CostAnswer,
    pub summary: CostSummary,
}

pub fn too_many() -> Error {
    let message =
        "gives more than 100,000 points. Ask for a longer step, a shorter range or fewer groups";
    Error::BadRequest(Invalid::field("step", message))
}

/// Refuses a range that has too many buckets, before anything is read.
pub fn check_buckets(range: Range, step: Option<CostStep>) -> Result<()> {
    step.and_then(|step| step.buckets(range).nth(MAX_POINTS))
        .map_or(Ok(()), |_| Err(too_many()))
}

impl App {
    pub async fn costs(&self, query: &CostQuery) -> Result<CostAnswer> {
        let scope = self.cost_scope(query).await?;
        Ok(CostAnswer {
            items: self.cost_items(query, &scope).await?,
            scope,
        })
    }

    /// Checks the query, and resolves its names.
    pub async fn cost_scope(&self, query: &CostQuery) -> Result<QueryContext> {
        check_buckets(query.range, query.step)?;
        self.check_labels(query).await?;
        let resources: &[_] = if query.is_of_pods() {
            &[Resource::Nodes, Resource::Pods]
        } else {
            &[Resource::Nodes]
        };
        let clusters = query.values_of(Attribute::Cluster);
        self.scope(
            &clusters,
            &query.values_of(Attribute::Pool),
            resources,
            query.range,
        )
        .await
    }

    async fn check_labels(&self, query: &CostQuery) -> Result<()> {
        for dimension in query.dimensions() {
            if let CostDimension::Label(key) = dimension
                && !self.cost_labels().await?.contains(key)
            {
                let field = if query.filter.contains_key(dimension) {
                    &dimension.to_string()
                } else {
                    "group_by"
                };
                let message = format!(
                    "\"{key}\" is not among the labels that an admin has chosen under Settings, Cost labels"
                );
                return Err(Error::BadRequest(Invalid::field(field, message)));
            }
        }
        Ok(())
    }

    pub async fn cost_items(&self, query: &CostQuery, scope: &QueryContext) -> Result<Vec<Cost>> {
        let items = query.items(self.cost_sums(query, scope).await?, scope);
        if items.len() > MAX_POINTS {
            Err(too_many())
        } else {
            Ok(items)
        }
    }

    pub async fn cost_sums(&self, query: &CostQuery, scope: &QueryContext) -> Result<Vec<CostSum>> {
        let query = &query.by_id(&scope.places);
        let mut conn = self.conn().await?;
        if !query.is_of_pods() {
            let sums = store::costs::queries::sums(&mut conn, query).await?;
            return if sums.len() > MAX_SUMS {
                Err(too_many())
            } else {
                Ok(sums)
            };
        }
        let mut allocation = Allocation::new(query);
        let mut loads = pin!(store::costs::loads::stream(&mut conn, &query.of_nodes()));
        while let Some((_, load)) = loads.try_next().await? {
            allocation.add(&load);
            if allocation.points() > MAX_SUMS {
                return Err(too_many());
            }
        }
        Ok(allocation.sums())
    }

    pub async fn cost_summary(&self, filter: &CostFilter) -> Result<CostSummary> {
        let now = self.trusted_now().await?;
        Ok(self
            .daily_costs(filter, CostSummary::since(now), now)
            .await?
            .summary)
    }

    /// `since` is the start of a day. The answer begins earlier if the summary needs that.
    pub async fn daily_costs(
        &self,
        filter: &CostFilter,
        since: Time,
        now: Time,
    ) -> Result<DailyCosts> {
        let query = CostQuery {
            range: Range {
                from: since.min(CostSummary::since(now)),
                to: now + TimeDelta::seconds(1),
            },
            step: Some(CostStep::Day),
            group_by: vec![Attribute::Cluster.into()],
            filter: filter.clone(),
        };
        let scope = self.cost_scope(&query).await?;
        let (items, outlooks) = tokio::try_join!(
            self.cost_items(&query, &scope),
            self.outlooks(&query, &scope, now)
        )?;
        let answer = CostAnswer { items, scope };
        Ok(DailyCosts {
            summary: CostSummary::of(&answer, &outlooks, now),
            answer,
        })
    }

    /// `query` is by cluster, and ends now.
    async fn outlooks(
        &self,
        query: &CostQuery,
        scope: &QueryContext,
        now: Time,
    ) -> Result<BTreeMap<ClusterId, Outlook>> {
        let of_nodes = query.by_id(&scope.places).of_nodes();
        let mut outlooks =
            store::costs::outlooks::outlooks(&mut *self.conn().await?, &of_nodes, now).await?;
        if query.is_of_pods() {
            let range = Range {
                from: query.range.to - TimeDelta::hours(1),
                ..query.range
            };
            let last_hour = self
                .cost_items(
                    &CostQuery {
                        range,
                        step: None,
                        ..query.clone()
                    },
                    scope,
                )
                .await?;
            let hours_left = Decimal::from(rest_of_month(now).seconds()) / Decimal::from(3_600);
            for (cluster, outlook) in &mut outlooks {
                let own = last_hour
                    .iter()
                    .filter(|item| item.cluster_id == Some(*cluster));
                outlook.narrow_to_pods(&CostTotal::of(own, 0.0), hours_left);
            }
        }
        Ok(outlooks)
    }
}
