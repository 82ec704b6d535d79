//! Explaining the spend: what changed, and what was wasted.

use chrono::{DateTime, TimeDelta, Utc};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{App, Error, Result, fleet::cluster_parameters, history::range, nodes::look_up};
use crate::{
    domain::{
        cluster::Resource,
        cost::{
            answer::hours,
            churn::Churn,
            comparison::{self, CostComparison},
            query::{Attribute, CostFilter, CostQuery},
        },
        filter::AnyOf,
        invalid::Invalid,
        time::{self, Range},
    },
    store,
};

const WEEK: TimeDelta = TimeDelta::days(7);
const MOST_WORKLOADS: usize = 20;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Periods {
    /// By default, 7 days before `to`.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>, example = "now-7d")]
    pub from: Option<DateTime<Utc>>,
    /// By default, now.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub to: Option<DateTime<Utc>>,
    /// By default, the baseline is as long as the period, and ends at its start.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub baseline_from: Option<DateTime<Utc>>,
    /// The end of the baseline.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub baseline_to: Option<DateTime<Utc>>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ChurnFilter {
    /// A cluster's name or id. Repeat it for several.
    #[serde(default, deserialize_with = "AnyOf::whole")]
    #[param(value_type = Option<String>)]
    pub cluster: AnyOf,
    /// A pool's id, or a name, which matches in every cluster. Repeat it, or use commas, for several; `(none)` matches what has none.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    pub pool: AnyOf,
    /// By default, 7 days before `to`.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>, example = "now-7d")]
    pub from: Option<DateTime<Utc>>,
    /// By default, now.
    #[serde(default, deserialize_with = "time::from_query")]
    #[param(value_type = Option<String>)]
    pub to: Option<DateTime<Utc>>,
}

impl ChurnFilter {
    pub fn range(&self) -> Result<Range> {
        range(self.from, self.to, WEEK)
    }
}

impl App {
    pub async fn compare_costs(&self, periods: &Periods, filter: &CostFilter) -> Result<CostComparison> {
        // Time that lies ahead would read as free.
        let period = range(periods.from, periods.to.filter(|to| *to <= time::now()), WEEK)?;
        let length = period.to - period.from;
        let end = periods.baseline_to.or(periods.baseline_from.map(|from| from + length)).unwrap_or(period.from);
        let baseline =
            range(periods.baseline_from, Some(end).filter(|end| *end <= time::now()), length).map_err(|_| {
                Error::BadRequest(Invalid::field("baseline_from", "must be in the past, and before `baseline_to`"))
            })?;
        let clusters = filter.get(&Attribute::Cluster.into()).map_or(&[][..], Vec::as_slice);
        let read = async |range| {
            let by = |attributes: &[Attribute]| CostQuery {
                range,
                step: None,
                group_by: attributes.iter().map(|attribute| (*attribute).into()).collect(),
                filter: filter.clone(),
            };
            let sums = self.cost_sums(&by(&comparison::DIMENSIONS)).await?;
            let workloads = self.costs(&by(&[Attribute::Workload])).await?;
            Ok::<_, Error>((sums, workloads, store::ledger::churn::launches(&mut *self.conn().await?, range).await?))
        };
        let (before, after) = tokio::try_join!(read(baseline), read(period))?;
        let sums = [before.0, after.0];
        let pools = comparison::by_pool(&sums, &[before.2, after.2]);
        let mut workloads = comparison::by_workload(&[before.1, after.1]);
        let workloads_left_out = workloads.len().saturating_sub(MOST_WORKLOADS);
        workloads.truncate(MOST_WORKLOADS);
        Ok(CostComparison {
            from: period.from,
            to: period.to,
            baseline_from: baseline.from,
            baseline_to: baseline.to,
            totals: comparison::totals(&pools),
            baseline_unpriced_hours: comparison::unpriced_hours(&sums[0]),
            unpriced_hours: comparison::unpriced_hours(&sums[1]),
            baseline_unwatched_hours: self.unwatched_hours(Resource::Nodes, clusters, baseline).await?,
            unwatched_hours: self.unwatched_hours(Resource::Nodes, clusters, period).await?,
            pools,
            workloads,
            workloads_left_out,
        })
    }

    /// Summed over the clusters with these names or ids, or over all.
    pub async fn unwatched_hours(&self, resource: Resource, clusters: &[String], range: Range) -> Result<f64> {
        let mut conn = self.conn().await?;
        let clusters = cluster_parameters(&mut conn, clusters).await?;
        Ok(hours(store::history::unwatched_seconds(&mut conn, resource, &clusters, range).await?))
    }

    /// The dearest first.
    pub async fn churn(&self, filter: &ChurnFilter) -> Result<Vec<Churn>> {
        let mut conn = self.conn().await?;
        let places = look_up(&mut conn, &filter.cluster, &filter.pool).await?;
        Ok(store::ledger::churn::findings(&mut conn, &places, filter.range()?).await?)
    }
}
